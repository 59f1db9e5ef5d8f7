/* How every public collective begins. */
#ifndef RDP_ENTRY_H
#define RDP_ENTRY_H

#include "coll/compare.h"
#include "coll/dispatch.h"
#include "core/runtime.h"

/* Local. *team is NULL if the communicator has none, and cannot get one. */
static inline int rdp_enter(const char *caller, MPI_Comm comm, rdp_team **team,
                            bool *may_communicate)
{
    *team = NULL;
    int status = rdp_runtime_require(caller);
    if (!status && comm == MPI_COMM_NULL)
        status = RDP_FAIL(REDOP_ERR_ARG, "%s: comm is MPI_COMM_NULL", caller);
    *may_communicate = !status;
    if (!status && !(*team = rdp_team_find(comm)))
        status = rdp_team_adopt(comm, team);
    return status;
}

/* For a call that may wait: checks it, and prepares its team. Release it whatever the outcome.
 * Without REDOP_CHECK, a rank with bad arguments does not even join the set-up. */
static inline int rdp_enter_blocking(const char *caller, rdp_checked_call *checked,
                                     rdp_team **found)
{
    bool may_communicate;
    checked->element.map = NULL;
    checked->starts = NULL;
    int status = rdp_enter(caller, checked->call.comm, found, &may_communicate);
    rdp_team *team = *found;
    if (!team) {
        if (may_communicate)
            rdp_team_prepare(NULL, checked->call.comm, status);
        return status ? status : REDOP_ERR_STATE;
    }
    status = rdp_call_check(caller, checked, team);
    if (!rdp_team_is_prepared(team)) {
        rdp_settings settings;
        if (status && (rdp_settings_read(&settings) || !settings.check))
            return status;
        int failure = rdp_team_prepare(team, checked->call.comm, REDOP_SUCCESS);
        if (failure)
            return failure;
    }
    if (team->settings.check)
        return rdp_check_ranks(&checked->call, team, status);
    return status ? rdp_refuse(team, status) : REDOP_SUCCESS;
}

#endif
