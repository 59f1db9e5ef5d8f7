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

/* The rest of the start of a call that may wait, whose arguments were checked with `status`.
 * Without REDOP_CHECK, a rank with bad arguments does not even join the set-up. */
static inline int rdp_join(rdp_team *team, const rdp_call *call, int status)
{
    if (!rdp_team_is_prepared(team)) {
        rdp_settings settings;
        if (status && (rdp_settings_read(&settings) || !settings.check))
            return status;
        int failure = rdp_team_prepare(team, call->comm, REDOP_SUCCESS);
        if (failure)
            return failure;
    }
    if (team->settings.check)
        return rdp_check_ranks(call, team, status);
    return status ? rdp_refuse(team, status) : REDOP_SUCCESS;
}

/* rdp_enter for a call that may wait. A rank that gets no team tells the others. */
static inline int rdp_enter_to_wait(const char *caller, MPI_Comm comm, rdp_team **team)
{
    bool may_communicate;
    int status = rdp_enter(caller, comm, team, &may_communicate);
    if (*team)
        return REDOP_SUCCESS;
    if (may_communicate)
        rdp_team_prepare(NULL, comm, status);
    return status ? status : REDOP_ERR_STATE;
}

/* Checks the call, and prepares its team. Release the call whatever the outcome. */
static inline int rdp_enter_blocking(const char *caller, rdp_checked_call *checked, rdp_team **team)
{
    checked->element.map = NULL;
    checked->starts = NULL;
    int status = rdp_enter_to_wait(caller, checked->call.comm, team);
    return status ? status
                  : rdp_join(*team, &checked->call, rdp_call_check(caller, checked, *team));
}

#endif
