/* The terms in which every algorithm is written, whatever carries its data.
 *
 * Each member of a group holds a value, a run of elements that starts as its input. An algorithm is
 * a list of steps for each member. In a step the member receives parts of other members' values,
 * and then sends parts of its own. Operands always combine in the order of their members. */
#ifndef RDP_STEP_H
#define RDP_STEP_H

#include "coll/plan/shape.h"

/* The most members that one step receives from, or sends to. */
enum { RDP_MAX_FAN = 48 };

/* The most that one step receives in messages, and so the longest segment between nodes. */
enum { RDP_NETWORK_SEGMENT_BYTES = 1280 << 10 };

/* A longer transfer is two messages. */
enum { RDP_ENCLOSED_BYTES = 32 << 10 };

typedef enum rdp_goal {
    RDP_TO_ROOT,
    RDP_TO_ALL,
    RDP_TO_OWNERS,
    RDP_FROM_ROOT,
    RDP_PREFIX,
    RDP_EXCLUSIVE_PREFIX,
} rdp_goal;

/* One run of an algorithm, as one member sees it. */
typedef struct rdp_pass {
    rdp_goal goal;
    int size, member, root;
    int radix;
    int fan;      /* the most receives that a step should have */
    size_t count; /* of the value */
    size_t grain; /* slices start at multiples of this many elements */

    /* For RDP_TO_OWNERS the value has count / size places for each member, which hold that member's
     * block from element `offset` on. */
    const rdp_shape *shape;
    size_t offset;
} rdp_pass;

/* Elements [first, end) of a value, never empty. */
typedef struct rdp_transfer {
    int member;
    int peer; /* the transport's name for that member; the plan fills it in */
    size_t first, end;
} rdp_transfer;

/* A transfer has the same round at both ends. A member sends in at most one step of a round, and
 * its rounds never go back. Ranges are equal or disjoint, and equal ones stand together, by member.
 */
typedef struct rdp_step {
    int receive_round, send_round;
    int receive_count, send_count;
    bool combines;  /* what arrives is an operand; otherwise it replaces that part of the value */
    bool passes_on; /* what is combined is sent in this step, and not needed again */
    rdp_transfer receives[RDP_MAX_FAN], sends[RDP_MAX_FAN];
} rdp_step;

/* Returns true, so that an algorithm can end with it. */
static inline bool rdp_step_begin(rdp_step *step, int receive_round, int send_round, bool combines)
{
    step->receive_round = receive_round;
    step->send_round = send_round;
    step->receive_count = step->send_count = 0;
    step->combines = combines;
    step->passes_on = false;
    return true;
}

static inline void rdp_step_receive(rdp_step *step, int member, size_t first, size_t end)
{
    if (first < end)
        step->receives[step->receive_count++] = (rdp_transfer){member, member, first, end};
}

static inline void rdp_step_send(rdp_step *step, int member, size_t first, size_t end)
{
    if (first < end)
        step->sends[step->send_count++] = (rdp_transfer){member, member, first, end};
}

static inline bool rdp_same_range(const rdp_transfer *a, const rdp_transfer *b)
{
    return a->first == b->first && a->end == b->end;
}

/* Where part `part` starts when count things are dealt into `parts` even runs. */
static inline size_t rdp_share_start(size_t count, int part, int parts)
{
    size_t whole = count / (size_t)parts, rest = count % (size_t)parts;
    return whole * (size_t)part + rest * (size_t)part / (size_t)parts;
}

/* How many times a group must be cut into `radix` parts to leave single members. */
static inline int rdp_depth(int size, int radix)
{
    int depth = 0;
    for (int64_t reach = 1; reach < size; reach *= radix)
        depth++;
    return depth;
}

#endif
