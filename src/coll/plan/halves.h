/* A group is halved again and again, the lower half taking the odd member, and the halves merge
 * from the bottom up. Halves are runs of neighbours, so operands stay in order for any size. When
 * two merge, their members take the new positions alternately. */
#ifndef RDP_HALVES_H
#define RDP_HALVES_H

#include <stdbool.h>

enum { RDP_MAX_MERGES = 31 };

typedef struct rdp_merge {
    int first, middle, end; /* the merged run, and where its upper half starts */
    int position;           /* the member's */
    int below, above;       /* the members at the positions on either side, or -1 */
    bool is_lower;          /* the member is in the lower half */
    int round;              /* the same for every merge that is as far from the top */
} rdp_merge;

/* Lists the merges that a member takes part in, the first one first, and returns how many. */
int rdp_merges_of(int member, int size, rdp_merge merges[RDP_MAX_MERGES]);

#endif
