#include "coll/request.h"
#include "coll/engine/progress.h"
#include "coll/team/introduction.h"
#include "coll/transport/insist.h"
#include "core/lifetime.h"
#include "core/progress.h"
#include "core/runtime.h"

static int hold_type(const rdp_call *call, MPI_Datatype *holder)
{
    *holder = MPI_DATATYPE_NULL;
    if (call->op->kernel && call->type == call->op->kernel->whole_type && !call->op->owns_type)
        return REDOP_SUCCESS;
    const rdp_typemap *map;
    int status = rdp_typemap_find(call->type, &map);
    return status || map->predefined ? status
                                     : RDP_MPI_INSIST(MPI_Type_contiguous, 1, call->type, holder);
}

int rdp_request_create(const char *caller, const rdp_checked_call *checked, rdp_team *team,
                       redop_request **made)
{
    redop_request *request = malloc(sizeof *request);
    int status = request ? hold_type(&checked->call, &request->type_holder)
                         : RDP_FAIL(REDOP_ERR_NO_MEMORY, "%s: no memory for a request", caller);
    if (status) {
        rdp_call_release(checked);
        free(request);
        return status;
    }
    request->caller = caller;
    request->team = team;
    request->checked = *checked;
    request->is_persistent = request->is_active = request->introduces = false;
    request->delegate = NULL;
    rdp_team_hold(team);
    rdp_lifetime_hold((redop_op *)checked->call.op);
    *made = request;
    return REDOP_SUCCESS;
}

void rdp_request_destroy(redop_request *request)
{
    if (request->delegate) {
        rdp_delegate_close(request->delegate);
        free(request->delegate);
    }
    if (request->type_holder != MPI_DATATYPE_NULL && !request->checked.call.op->ended &&
        rdp_mpi_usable())
        PMPI_Type_free(&request->type_holder);
    rdp_call_release(&request->checked);
    rdp_team_release(request->team);
    redop_op *op = (redop_op *)request->checked.call.op;
    free(request);
    redop_free(&op);
}

static void open_job(redop_request *request)
{
    const rdp_checked_call *checked = &request->checked;
    rdp_job_open(&request->task.job, request->team, &checked->call, &checked->element, NULL, false);
}

int rdp_request_delegate(redop_request *request)
{
    rdp_job *job = &request->task.job;
    request->delegate = malloc(sizeof *request->delegate);
    if (!request->delegate)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "%s: no memory for a request", request->caller);
    open_job(request);
    int status =
        rdp_delegate_open(request->delegate, job, request->team, request->checked.call.comm);
    /* Each start of a persistent request opens the job anew, and this one has no result to store.
     */
    if (status || request->is_persistent) {
        job->combiner.damage |= RDP_SPOILED;
        rdp_operands_close(&job->operands, &job->combiner);
        free(job->combiner.message);
    }
    return status;
}

void rdp_request_start(redop_request *request)
{
    request->is_active = true;
    if (!request->delegate) {
        rdp_task_open(&request->task, request->team, &request->checked);
        rdp_task_submit(&request->task);
        return;
    }
    if (request->is_persistent)
        open_job(request);
    rdp_delegate_start(request->delegate);
}

static bool test_delegated(redop_request *request)
{
    int status = REDOP_SUCCESS;
    if (request->introduces && !rdp_introduction_test(request->team, &status))
        return false;
    request->introduces = false;
    rdp_delegate_note(request->delegate, status);
    return rdp_delegate_test(request->delegate);
}

static int complete(redop_request **handle)
{
    redop_request *request = *handle;
    rdp_job *job = &request->task.job;
    if (request->team->settings.verbose && job->inputs > 0)
        rdp_describe(request->team, request->caller, request->checked.call.count,
                     request->delegate ? NULL : &request->task.way);
    int status = rdp_job_close(job);
    request->is_active = false;
    if (!request->is_persistent) {
        rdp_request_destroy(request);
        *handle = NULL;
    }
    return status;
}

static int check_handle(const char *caller, redop_request *const *handle)
{
    if (!handle)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: request is NULL: pass the address of a redop_request *",
                        caller);
    return *handle && (*handle)->is_active ? rdp_op_check(caller, (*handle)->checked.call.op)
                                           : REDOP_SUCCESS;
}

static int wait_for(const char *caller, redop_request **handle)
{
    int status = check_handle(caller, handle);
    if (status || !*handle || !(*handle)->is_active)
        return status;
    redop_request *request = *handle;
    if (!request->delegate)
        rdp_task_wait(&request->task);
    for (rdp_patience patience = {0, 0}; request->delegate && !test_delegated(request);)
        rdp_idle(&patience, request->team->crowded);
    return complete(handle);
}

int redop_wait(redop_request **request)
{
    return wait_for(__func__, request);
}

int redop_waitall(int count, redop_request *requests[])
{
    if (count < 0 || (count > 0 && !requests))
        return RDP_FAIL(REDOP_ERR_ARG, "redop_waitall: %s",
                        count < 0 ? "count is negative" : "requests is NULL");
    rdp_combiner outcome = {0};
    for (int i = 0; i < count; i++)
        rdp_note(&outcome, wait_for(__func__, &requests[i]));
    return rdp_combiner_close(&outcome, __func__, false);
}

int redop_test(redop_request **handle, int *done)
{
    int status =
        done ? check_handle(__func__, handle) : RDP_FAIL(REDOP_ERR_ARG, "redop_test: done is NULL");
    if (status)
        return status;
    redop_request *request = *handle;
    if (!request || !request->is_active) {
        *done = 1;
        return REDOP_SUCCESS;
    }
    *done = request->delegate ? test_delegated(request) : rdp_task_test(&request->task);
    if (*done)
        return complete(handle);
    /* A peer may be held up by another request, or by one of the program's own transfers. */
    rdp_progress_all();
    if (!request->delegate)
        rdp_mpi_progress();
    return REDOP_SUCCESS;
}

int redop_start(redop_request *request)
{
    if (!request)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_start: request is NULL");
    if (!request->is_persistent)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_start: the request is from %s, and is not persistent",
                        request->caller);
    if (request->is_active)
        return RDP_FAIL(REDOP_ERR_STATE, "redop_start: the request is active: complete it first");
    int status = rdp_op_check(__func__, request->checked.call.op);
    if (!status)
        rdp_request_start(request);
    return status;
}

int redop_request_free(redop_request **handle)
{
    if (!handle)
        return check_handle(__func__, handle);
    if (*handle && (*handle)->is_active)
        return RDP_FAIL(REDOP_ERR_STATE, "redop_request_free: the request is active: complete it "
                                         "with redop_wait or redop_test");
    if (*handle)
        rdp_request_destroy(*handle);
    *handle = NULL;
    return REDOP_SUCCESS;
}
