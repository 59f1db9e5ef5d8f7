/* The state of the task that a team is running, which lives in the team's workspace. Tasks run one
 * at a time, in the order of their calls. */
#ifndef RDP_ENGINE_H
#define RDP_ENGINE_H

#include "coll/engine/job.h"
#include "coll/engine/offer.h"
#include "coll/engine/pull_trials.h"
#include "coll/transport/slot_copy.h"

/* From this much input, ranks compare their buffers to see if they can skip the slots: by
 * reading all in place, and in the other ways. */
enum { RDP_IN_PLACE_BYTES = 4096, RDP_OFFER_BYTES = 8192 };

enum { RDP_KNOWN_STEPS = 4 };

/* A plan. If it has one leg, and that is the same for every full chunk, its steps too. */
typedef struct rdp_known_plan {
    uint64_t signature, team_serial;
    rdp_shape shape;
    bool is_repeatable; /* a short reduce or allreduce, of elements that lie in order */
    bool needs_long_slots;
    /* A stream posts each chunk of its input, if `posting` is not NULL, and then combines it with
     * all that `collecting` receives, if that is not. A short plan does so once, and in a
     * scatter combines only its own block.
     */
    bool is_stream, is_short;
    const rdp_step *posting, *collecting;
    int own_position; /* among the operands */
    int step_count;   /* 0 if they are not kept */
    rdp_plan plan;
    rdp_turn turn;
    rdp_step steps[RDP_KNOWN_STEPS + 1];
} rdp_known_plan;

/* All of this rank's steps in a merge of whole values, if they are few. */
typedef struct rdp_known_walk {
    uint64_t signature, team_serial;
    uint32_t rounds;
    int step_count;
    struct rdp_walked_step {
        bool by_messages;
        int member;
        rdp_step step;
    } steps[RDP_KNOWN_STEPS];
} rdp_known_walk;

/* A message that is ready, and has not been started. */
typedef struct rdp_outgoing {
    int rank;
    uint32_t bytes;
    const void *data;
} rdp_outgoing;

typedef struct rdp_lane {
    int index;
    size_t segment_index;
    rdp_segment segment;
    int stage, leg, step_index;
    size_t chunk_first; /* in the segment */
    uint32_t round;     /* the chunk's first */

    /* The value is in the input until something is received, and from then on in `work`. */
    bool in_work, stage_began_in_work;
    bool works_in_result;
    char *work; /* where the segment's first element goes */

    char *buffer;         /* for a segment, in the combiner's space */
    char *inbox, *outbox; /* for messages, on the host */
    char *landing;        /* for messages, on a device */

    bool is_finished;
    int step_state, cursor; /* the transport's */
    const rdp_turn *turn;   /* NULL between legs */
    const rdp_step *step;   /* NULL between steps */
    const char *arrived[RDP_MAX_FAN];
    rdp_batch sends, receives;
    int outgoing_count;
    rdp_outgoing outgoing[2 * RDP_MAX_FAN];
    uint64_t awaits_data;     /* a bit for each receive whose second message has been asked for */
    char *sinks[RDP_MAX_FAN]; /* for messages that a rank with other arguments sent */
    rdp_turn own_turn;
    rdp_step own_step;
} rdp_lane;

enum { RDP_KNOWN_PLANS = 4 };

typedef struct rdp_engine {
    rdp_team *team;
    rdp_ring *ring;
    rdp_job *job;
    const rdp_known_plan *known;
    const rdp_plan *plan;
    uint64_t first_stamp;
    bool is_lost;  /* a rank of the node disagrees, so the ring is left alone */
    bool may_spin; /* its caller is waiting for it, and has a core to itself */
    unsigned misses, next_known;
    size_t posted, collected; /* chunks of a stream */
    int posts_seen;           /* by a short plan */

    bool plain_in, plain_out;
    int verified_count, verified[RDP_MAX_FAN]; /* ranks whose envelopes have matched in this call */
    bool mpi_takes_device_memory;
    rdp_place lent; /* where peers may read the input; 0 if they may not */
    struct rdp_scratch *device_memory, *pinned_memory;

    /* The rounds before and after a plan, in which every rank of the node posts a note. */
    uint32_t round;
    rdp_offer offers[RDP_MAX_FAN];
    int notes_seen; /* -1 before this rank's own is posted */
    unsigned note_flags;

    rdp_copy_trials copy_trials;
    rdp_pull_trials pull_trials;
    rdp_known_plan plans[RDP_KNOWN_PLANS];
    rdp_known_walk walk;
    rdp_plan other_plan; /* for device slots, or short ones */
    rdp_lane lanes[RDP_MAX_LANES];
} rdp_engine;

_Static_assert(sizeof(rdp_engine) <= RDP_ENGINE_STATE_BYTES, "the engine fits its part");

/* The rest of the workspace: the combiner's scratch, the lanes' buffers, then those for messages.
 */
static inline char *rdp_engine_scratch(const rdp_team *team)
{
    return team->workspace + RDP_ENGINE_STATE_BYTES;
}

static inline rdp_engine *rdp_engine_of(const rdp_team *team)
{
    return (rdp_engine *)team->workspace;
}

static inline void rdp_engine_begin(rdp_team *team, uint64_t signature)
{
    rdp_engine *engine = rdp_engine_of(team);
    rdp_ring *ring = team->ring;
    if (ring && ring->has_refused)
        team->calls += rdp_ring_refusal_counts(ring);
    engine->team = team;
    engine->ring = ring;
    engine->first_stamp = rdp_first_stamp(signature + team->salt, ++team->calls);
    if (ring)
        rdp_ring_begin(ring, team->calls, engine->first_stamp);
}

static inline void rdp_engine_take(rdp_engine *engine, rdp_job *job)
{
    engine->job = job;
    engine->is_lost = false;
    engine->posts_seen = 0;
    job->combiner.scratch = rdp_engine_scratch(engine->team);
}

/* ---- The value of a lane's chunk: elements are counted from the chunk's first ---- */

static inline char *rdp_work_at(const rdp_engine *engine, const rdp_lane *lane, size_t element)
{
    return rdp_displace(lane->work,
                        (ptrdiff_t)((lane->chunk_first + element) * engine->job->shape.size));
}

static inline size_t rdp_input_at(const rdp_engine *engine, const rdp_lane *lane, size_t element)
{
    return rdp_input_index(engine->plan, &engine->job->shape, &lane->segment,
                           lane->chunk_first + element);
}

/* NULL if it is in an input that has to be loaded. */
static inline const char *rdp_value_at(const rdp_engine *engine, const rdp_lane *lane,
                                       size_t element)
{
    if (lane->in_work)
        return rdp_work_at(engine, lane, element);
    const rdp_job *job = engine->job;
    return engine->plain_in
               ? job->operands.in + rdp_input_at(engine, lane, element) * job->shape.size
               : NULL;
}

#endif
