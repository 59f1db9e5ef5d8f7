/* The state of the task that a team is running, which lives in the team's workspace. Tasks run one
 * at a time, in the order of their calls. */
#ifndef RDP_ENGINE_H
#define RDP_ENGINE_H

#include "coll/engine/job.h"
#include "coll/transport/slot_copy.h"

/* From this much input, ranks compare their buffers to see if they can skip the slots. */
enum { RDP_OFFER_BYTES = 8192 };

/* A plan, and where it is one post and one fold, those. */
typedef struct rdp_known_plan {
    uint64_t signature;
    bool is_valid;
    bool is_short; /* it sends all of its input, and then combines all that it receives */
    bool needs_long_slots;
    int own_position; /* among the operands */
    rdp_plan plan;
    rdp_step step;
} rdp_known_plan;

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

    int state;      /* lane.c's */
    int step_state; /* the transport's */
    int cursor;
    rdp_turn turn;
    rdp_step step;
    const char *arrived[RDP_MAX_FAN];
    rdp_batch sends, receives;
    char *sinks[RDP_MAX_FAN]; /* for messages that a rank with other arguments sent */
} rdp_lane;

enum { RDP_KNOWN_PLANS = 4 };

typedef struct rdp_engine {
    rdp_team *team;
    rdp_ring *ring;
    rdp_job *job;
    const rdp_plan *plan;
    uint64_t first_stamp;
    bool is_lost; /* a rank of the node disagrees, so the ring is left alone */
    unsigned misses, next_known;

    bool plain_in, plain_out;
    bool mpi_takes_device_memory;
    rdp_place lent; /* where peers may read the input; 0 if they may not */
    struct rdp_scratch *device_memory, *pinned_memory;

    /* The rounds before and after a plan, in which every rank of the node posts a note. */
    uint32_t round;
    int notes_seen; /* -1 before this rank's own is posted */
    unsigned note_flags;

    rdp_copy_trials copy_trials;
    rdp_known_plan known[RDP_KNOWN_PLANS];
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
