/* REDOP_CHECK: compares every call's arguments, and says which of them differs. */
#ifndef RDP_COMPARE_H
#define RDP_COMPARE_H

#include "coll/engine/call.h"
#include "coll/team/team.h"

/* Collective: status is what this rank made of its own arguments, and the result is an error on
 * every rank if any failed or if their arguments differ. */
int rdp_check_ranks(const rdp_call *call, const rdp_team *team, int status);

#endif
