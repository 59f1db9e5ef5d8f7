/* One rank's part in a collective. Pure arithmetic.
 *
 * The vector is cut into segments, which take turns on a few lanes. Each lane is a sequence of its
 * own, so one lane's waits overlap another's work. A segment goes through stages: up the node's
 * levels, between the nodes, and down again. A stage takes it a chunk at a time, and runs one
 * algorithm on each of its levels. */
#ifndef RDP_PLAN_H
#define RDP_PLAN_H

#include "coll/plan/choice.h"
#include "coll/plan/levels.h"

enum { RDP_MAX_LANES = 4, RDP_MAX_STAGES = 3 };

/* Each long message costs a handshake, so two long segments beat more. */
enum { RDP_NETWORK_LANES = 2 };

/* What carries the data on a node. It is the same on all of that node's ranks. */
typedef struct rdp_capacity {
    size_t slot_bytes;  /* the most in a chunk */
    size_t least_bytes; /* a shorter chunk is not worth its flag */
    int lanes;
} rdp_capacity;

typedef struct rdp_leg {
    const rdp_level *level;
    const rdp_algorithm *algorithm;
    int radix;
    rdp_goal goal;
    int round; /* its first, counted from the chunk's */
} rdp_leg;

typedef struct rdp_plan_stage {
    int first_leg, end_leg;
    size_t chunk;
    int rounds; /* for each chunk */
} rdp_plan_stage;

/* How a scatter is cut into segments. */
typedef enum rdp_cut {
    RDP_CUT_ALONG,    /* runs of the input; in a scatter, all ranks get each and keep their part */
    RDP_CUT_BY_BLOCK, /* pieces of one block, each reduced to its owner */
    RDP_CUT_ACROSS,   /* one piece of every block */
} rdp_cut;

typedef struct rdp_plan {
    rdp_preferences preferred;
    rdp_cut cut;
    size_t length;  /* of a piece of a block, or else of a full segment */
    size_t longest; /* segment */
    size_t segment_count;
    size_t grain;
    int lanes;
    bool by_ring, by_messages; /* some stage is */
    int stage_count, leg_count;
    rdp_plan_stage stages[RDP_MAX_STAGES];
    rdp_leg legs[2 * RDP_MAX_LEVELS];
} rdp_plan;

typedef struct rdp_segment {
    size_t first;     /* in the input; across blocks, in each of them */
    size_t count;     /* may be 0 */
    int root;         /* a rank, or RDP_EVERYONE */
    bool led_by_last; /* a node's last rank sends its messages, in place of its first */
    /* This rank's result has elements [kept_first, kept_end) of it, from out_first on. */
    size_t kept_first, kept_end, out_first;
} rdp_segment;

/* For a shape with some input, whose elements fit a slot. The plan points into the topology. */
void rdp_plan_make(rdp_plan *plan, const rdp_shape *shape, const rdp_topology *topology,
                   const rdp_capacity *capacity, const rdp_tuning *tuning);

rdp_segment rdp_segment_at(const rdp_plan *plan, const rdp_shape *shape,
                           const rdp_topology *topology, size_t index);

/* Where an element of a segment is in the input. */
static inline size_t rdp_input_index(const rdp_plan *plan, const rdp_shape *shape,
                                     const rdp_segment *segment, size_t element)
{
    if (plan->cut != RDP_CUT_ACROSS)
        return segment->first + element;
    return rdp_block_start(shape, (int)(element / plan->length)) + segment->first +
           element % plan->length;
}

/* One leg of one chunk. */
typedef struct rdp_turn {
    const rdp_leg *leg;
    rdp_pass pass;
    int root_peer; /* acts for pass.root */
    bool by_tails; /* each other member's last peer acts for it, in place of its first */
} rdp_turn;

/* False if another rank acts for this one on that leg. */
bool rdp_turn_begin(rdp_turn *turn, const rdp_plan *plan, const rdp_shape *shape,
                    const rdp_topology *topology, const rdp_segment *segment, int leg,
                    size_t count);

/* The algorithm's step, with its peers filled in and its rounds counted from the chunk's. */
bool rdp_turn_step(const rdp_turn *turn, int index, rdp_step *step);

#endif
