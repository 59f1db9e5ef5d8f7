/* Takes a merger's value through a plan's steps. */
#ifndef RDP_WALK_H
#define RDP_WALK_H

#include "coll/merge/merger.h"
#include "coll/plan/merge_plan.h"

/* The value has `ranges` ranges of keys. root is a rank, or RDP_EVERYONE. If values are cut, the
 * last step may leave the value at the end of the merger's result. */
void rdp_merge_walk(rdp_merger *merger, const rdp_plan *plan, size_t ranges, int root);

#endif
