/* Runs a checked redop_reducev or redop_allreducev. Both are collective, and wait. The call's count
 * is the input's bytes. After success, *result is the caller's, and empty on a rank that gets none.
 */
#ifndef RDP_MERGE_H
#define RDP_MERGE_H

#include "coll/engine/call.h"
#include "coll/team/team.h"
#include "core/output.h"

/* On a team that is ready. */
int rdp_merge(rdp_team *team, const rdp_call *call, redop_output *result);

/* On one that delegates, and so has nothing but the MPI's collectives. */
int rdp_merge_by_broadcasts(const rdp_team *team, const rdp_call *call, redop_output *result);

static inline bool rdp_merge_has_result(const rdp_call *call, int rank)
{
    return call->collective == RDP_ALLREDUCEV || call->root == rank;
}

#endif
