#include "preload/engine.h"
#include "coll/arguments.h"
#include "coll/engine/progress.h"
#include "coll/team/introduction.h"
#include "devices/builtin.h"
#include "devices/wrap.h"

#include <stdio.h>

bool rdp_is_builtin(MPI_Op op)
{
    return rdp_op_is_builtin(op);
}

static bool describe_element(rdp_method *method, MPI_Datatype type)
{
    bool described = !rdp_element_of("", &method->op, type, &method->element);
    if (!described)
        method->element = (rdp_element){.size = 0};
    return described;
}

void rdp_method_of_builtin(rdp_method *method, MPI_Op op, MPI_Datatype type)
{
    rdp_wrap_init(&method->op, op, true);
    if (describe_element(method, type) && !method->element.loop)
        method->element.size = 0;
    /* A predefined datatype outlives the method, and keeps its map. */
    rdp_method_release(method);
}

int rdp_method_of_user_op(rdp_method *method, MPI_Op op, bool commutes, MPI_Datatype type)
{
    rdp_wrap_init(&method->op, op, commutes);
    return describe_element(method, type) ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

int rdp_method_copy(rdp_method *copy, const rdp_method *method, MPI_Datatype type)
{
    rdp_wrap_init(&copy->op, method->op.mpi_op, method->op.commutes);
    copy->element = method->element;
    return copy->element.map && rdp_typemap_hold(type, &copy->element.map) ? MPI_ERR_NO_MEM
                                                                           : MPI_SUCCESS;
}

void rdp_method_of_function(rdp_method *method, redop_fn *fn, void *data, bool commutes,
                            MPI_Datatype type)
{
    method->op = (redop_op){.fn = fn,
                            .data = data,
                            .commutes = commutes,
                            .mpi_op = MPI_OP_NULL,
                            .type = MPI_DATATYPE_NULL};
    describe_element(method, type);
}

int rdp_engine_start(MPI_Comm comm, int status, rdp_team **team)
{
    if (!status && !*team)
        status = rdp_team_create(comm, team);
    status = rdp_team_prepare(*team, comm, status);
    if (status || !rdp_engine_is_ready(*team)) {
        rdp_team_release(*team);
        *team = NULL;
    }
    return status;
}

int rdp_engine_introduce(MPI_Comm comm, int status, rdp_team **team)
{
    int failure = rdp_team_create(comm, team);
    return failure ? failure : rdp_introduction_start(*team, comm, status);
}

void rdp_engine_count_call(rdp_team *team)
{
    if (team->state != RDP_TEAM_INTRODUCED)
        return;
    rdp_introduction_test(team, &(int){0});
    rdp_introduction_count_call(team);
}

void rdp_engine_settle(rdp_team *team)
{
    for (rdp_patience patience = {0, 0}; team && !rdp_introduction_test(team, &(int){0});)
        rdp_idle(&patience, true);
}

bool rdp_engine_runs_in_mpi(void)
{
    return rdp_progress_is_shared();
}

static rdp_checked_call call_of(const rdp_reduction *call, const rdp_method *method)
{
    return (rdp_checked_call){{call->collective, call->root, call->send, call->recv, call->count,
                               call->type, &method->op, call->comm, NULL},
                              method->element,
                              NULL};
}

/* Asking for slots that a large element fits takes a wait. */
bool rdp_engine_takes(const rdp_team *team, const rdp_reduction *call, const rdp_method *method)
{
    rdp_checked_call own = call_of(call, method);
    return method->element.size > 0 && rdp_suits_engine(team, &own) &&
           (call->mode == RDP_BLOCKING || rdp_fits_slots(team, &own));
}

/* The MPIs report ranks whose counts differ as a truncated message. */
static int explain(int status)
{
    fprintf(stderr, "redop-preload: %s\n", redop_last_error());
    return status == REDOP_ERR_MISMATCH    ? MPI_ERR_TRUNCATE
           : status == REDOP_ERR_NO_MEMORY ? MPI_ERR_NO_MEM
                                           : MPI_ERR_OTHER;
}

static int run_uneven(rdp_team *team, const rdp_reduction *call, rdp_checked_call *own)
{
    MPI_Count *counts = malloc((size_t)team->size * sizeof *counts);
    if (!counts)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory for the ranks' counts");
    for (int rank = 0; rank < team->size; rank++)
        counts[rank] = rdp_count_for(call, rank);
    own->call.counts = counts;
    int status = rdp_sum_counts("MPI_Reduce_scatter", own, team->size);
    if (!status)
        status = rdp_run_blocking(team, own);
    free(own->starts);
    free(counts);
    return status;
}

int rdp_engine_run(rdp_team *team, const rdp_reduction *call, const rdp_method *method)
{
    rdp_checked_call own = call_of(call, method);
    int status = call->counts ? run_uneven(team, call, &own) : rdp_run_blocking(team, &own);
    if (!status)
        return MPI_SUCCESS;
    int class = explain(status);
    /* The engine has raised that one. */
    return status == REDOP_ERR_MPI ? class : rdp_raise_on(call->comm, class);
}

int rdp_engine_repeat(rdp_team *team, const rdp_reduction *call, const rdp_method *method)
{
    rdp_call own = {call->collective, call->root,  call->send, call->recv, call->count,
                    call->type,       &method->op, call->comm, NULL};
    int status = rdp_try_repeat(team, &own, &method->element);
    return status > 0 ? rdp_raise_on(call->comm, explain(status)) : status;
}

void rdp_engine_submit(rdp_task *task, rdp_team *team, const rdp_reduction *call,
                       const rdp_method *method, void (*when_done)(rdp_task *))
{
    rdp_checked_call own = call_of(call, method);
    rdp_task_open(task, team, &own);
    task->when_done = when_done;
    rdp_task_submit(task);
}

int rdp_engine_finish(rdp_task *task)
{
    int status = rdp_job_close(&task->job);
    return status ? explain(status) : MPI_SUCCESS;
}
