/* The legs of a merge. No rank knows the others' sizes, so no cost is weighed. A value's "elements"
 * are ranges of keys, or else it is one. */
#ifndef RDP_MERGE_PLAN_H
#define RDP_MERGE_PLAN_H

#include "coll/plan/plan.h"

typedef enum rdp_merge_way {
    RDP_MERGE_ONCE,         /* up binary trees, and for an allreduce the root's bytes come down */
    RDP_MERGE_SIDE_BY_SIDE, /* an allreduce in which the top level's members all merge */
    RDP_MERGE_BY_RANGES,    /* on each level, every member merges some ranges */
} rdp_merge_way;

/* The plan has one stage, whose rounds are the ring's. A leg by messages counts its own. */
void rdp_merge_plan_make(rdp_plan *plan, rdp_merge_way way, bool to_all, const rdp_levels *levels);

#endif
