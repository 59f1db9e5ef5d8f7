/* Who sends which elements to whom, between nodes. Pure arithmetic.
 *
 * A team is halved again and again, the lower half taking the odd member, and the halves merge from
 * the bottom up. Halves are runs of neighbours, so operands stay in order for any team size.
 *
 * Halving: a group of m holds its members' reduction in m even slices. When two groups merge, their
 * members take the new slices alternately. Each new slice then lies inside its member's old one,
 * and the rest of the old one belongs to the two members on either side. So every member sends
 * (m - 1) / m of the vector in all, with no extra step when m is not a power of two. The gather
 * runs the same steps backwards. */
#ifndef RDP_SCHEDULE_H
#define RDP_SCHEDULE_H

#include <stdbool.h>
#include <stddef.h>

typedef enum rdp_network_algorithm {
    RDP_NETWORK_TREE,    /* whole vectors: a binomial tree, or for all, recursive doubling */
    RDP_NETWORK_HALVING, /* a reduce-scatter, then a gather or allgather */
    RDP_NETWORK_ALGORITHMS
} rdp_network_algorithm;

enum { RDP_MAX_LEVELS = 31 };

/* One member's view of a team, the smallest group first. */
typedef struct rdp_team_view {
    int member, size;
    int level_count;
    struct rdp_level {
        int first, middle, end; /* the group, and where its upper half starts */
        int position;           /* of this member's slice */
        int below, above;       /* the members at the positions on either side, or -1 */
    } levels[RDP_MAX_LEVELS];
} rdp_team_view;

/* Elements [first, end), to or from a member. It is left out if the range is empty. */
typedef struct rdp_transfer {
    int member;
    size_t first, end;
} rdp_transfer;

typedef struct rdp_step {
    rdp_transfer sends[2], receives[2];
    bool combines;     /* what arrives is an operand, not a result */
    bool is_lower;     /* this member's data is the left operand */
    size_t first, end; /* the elements to combine */
} rdp_step;

void rdp_team_view_init(rdp_team_view *team, int member, int size);

/* Step `index` of a reduction of count elements to root, or to all if root is negative. False if
 * there is no such step. */
bool rdp_schedule_step(const rdp_team_view *team, rdp_network_algorithm algorithm, int root,
                       size_t count, int index, rdp_step *step);

#endif
