/* Takes a merger's value through a plan's steps. */
#ifndef RDP_WALK_H
#define RDP_WALK_H

#include "coll/merge/merger.h"
#include "coll/plan/merge_plan.h"

/* root is a rank, or RDP_EVERYONE. So many halves of the known walk's steps have been taken. */
void rdp_merge_walk_whole(rdp_merger *merger, int root, int half_steps);

void rdp_merge_plan(const rdp_merger *merger, rdp_merge_way way, int root, rdp_plan *plan);

/* For a value that the merger's splitters cut into `ranges`. The last step may leave it at the end
 * of the merger's result. */
void rdp_merge_walk_ranges(rdp_merger *merger, const rdp_plan *plan, size_t ranges, int root);

#endif
