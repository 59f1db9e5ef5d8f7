/* The public reductions that make a request. */
#include "coll/engine/progress.h"
#include "coll/entry.h"
#include "coll/request.h"
#include "coll/team/agree.h"
#include "coll/team/introduction.h"
#include "coll/team/setup.h"

static int check_output(const char *caller, redop_request *const *request)
{
    if (!request)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: request is NULL: pass the address of a redop_request *",
                        caller);
    return REDOP_SUCCESS;
}

/* Takes the set-up as far as it goes with no wait. */
static int advance_set_up(redop_request *request)
{
    rdp_team *team = request->team;
    MPI_Comm comm = request->checked.call.comm;
    if (team->state == RDP_TEAM_NEW && team->size == 1 && !team->inter)
        return rdp_team_set_up(team, comm, REDOP_SUCCESS);
    if (team->state == RDP_TEAM_NEW && !team->inter && rdp_progress_is_shared()) {
        int status = rdp_introduction_start(team, comm, REDOP_SUCCESS);
        request->introduces = !status;
        if (status)
            return status;
    }
    if (team->state == RDP_TEAM_INTRODUCED)
        rdp_introduction_count_call(team);
    return REDOP_SUCCESS;
}

static bool runs_on_engine(const redop_request *request)
{
    return rdp_suits_engine(request->team, &request->checked) &&
           rdp_fits_slots(request->team, &request->checked);
}

static int start(const char *caller, rdp_call call, redop_request **started)
{
    rdp_team *team;
    bool may_communicate;
    int status = check_output(caller, started);
    if (!status)
        status = rdp_enter(caller, call.comm, &team, &may_communicate);
    if (status)
        return status;
    rdp_checked_call checked;
    checked.call = call;
    status = rdp_call_check(caller, &checked, team);
    if (status) {
        rdp_call_release(&checked);
        return rdp_progress_is_shared() ? rdp_refuse(team, status) : status;
    }
    redop_request *request;
    status = rdp_request_create(caller, &checked, team, &request);
    if (status)
        return rdp_progress_is_shared() ? rdp_refuse(team, status) : status;
    if (team->state != RDP_TEAM_READY)
        status = advance_set_up(request);
    if (!status && !(runs_on_engine(request) && (rdp_progress_is_shared() || team->size == 1)))
        status = rdp_request_delegate(request);
    if (status) {
        rdp_request_destroy(request);
        return status;
    }
    rdp_request_start(request);
    *started = request;
    return REDOP_SUCCESS;
}

int redop_ireduce(const void *send, void *recv, MPI_Count count, MPI_Datatype type, redop_op *op,
                  int root, MPI_Comm comm, redop_request **request)
{
    return start(__func__, (rdp_call){RDP_REDUCE, root, send, recv, count, type, op, comm, NULL},
                 request);
}

int redop_iallreduce(const void *send, void *recv, MPI_Count count, MPI_Datatype type, redop_op *op,
                     MPI_Comm comm, redop_request **request)
{
    return start(__func__, (rdp_call){RDP_ALLREDUCE, 0, send, recv, count, type, op, comm, NULL},
                 request);
}

/* Without the MPI's progress, only a task that is done with its peers once it has started will do.
 */
static bool persists_on_engine(redop_request *request)
{
    if (!runs_on_engine(request))
        return false;
    const rdp_checked_call *checked = &request->checked;
    if (rdp_progress_is_shared())
        return true;
    rdp_shape shape =
        rdp_shape_of(&checked->call, &checked->element, NULL, checked->element.is_foreign);
    return rdp_task_owes_nothing(request->team, &shape, checked->element.layout);
}

/* Collective. A failure on any rank is one on all. */
static int share_outcome(const redop_request *request, int status)
{
    rdp_verdict verdict = rdp_compare_ranks(request->checked.call.comm, status, NULL, 0);
    if (!status && verdict.status)
        return RDP_FAIL(verdict.status, "%s failed on rank %d: %s", request->caller,
                        verdict.failed_rank, redop_strerror(verdict.status));
    return status;
}

/* Collective. */
static int choose_way(redop_request *request)
{
    int status = request->team->state == RDP_TEAM_READY
                     ? rdp_confer(request->team, &request->checked)
                     : REDOP_SUCCESS;
    if (status || persists_on_engine(request))
        return status;
    status = share_outcome(request, rdp_request_delegate(request));
    return status ? status : share_outcome(request, rdp_delegate_persist(request->delegate));
}

/* Ranks may start persistent requests in different orders, so each has a team of its own. */
static int init(const char *caller, rdp_call call, redop_request **made)
{
    rdp_checked_call checked;
    checked.call = call;
    rdp_team *of_comm, *team = NULL;
    int status = check_output(caller, made);
    if (status)
        return status;
    status = rdp_enter_blocking(caller, &checked, &of_comm);
    if (status) {
        rdp_call_release(&checked);
        return status;
    }
    redop_request *request = NULL;
    status = rdp_team_create(call.comm, &team);
    if (status)
        rdp_call_release(&checked);
    else
        status = rdp_request_create(caller, &checked, team, &request);
    rdp_team_release(team);
    status = rdp_team_set_up(request ? request->team : NULL, call.comm, status);
    if (!status && request) {
        request->is_persistent = true;
        status = choose_way(request);
    }
    if (!status)
        *made = request;
    else if (request)
        rdp_request_destroy(request);
    return status;
}

int redop_reduce_init(const void *send, void *recv, MPI_Count count, MPI_Datatype type,
                      redop_op *op, int root, MPI_Comm comm, redop_request **request)
{
    return init(__func__, (rdp_call){RDP_REDUCE, root, send, recv, count, type, op, comm, NULL},
                request);
}

int redop_allreduce_init(const void *send, void *recv, MPI_Count count, MPI_Datatype type,
                         redop_op *op, MPI_Comm comm, redop_request **request)
{
    return init(__func__, (rdp_call){RDP_ALLREDUCE, 0, send, recv, count, type, op, comm, NULL},
                request);
}
