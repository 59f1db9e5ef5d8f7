#include "preload/engine.h"
#include "coll/arguments.h"
#include "coll/dispatch.h"
#include "devices/builtin.h"
#include "devices/wrap.h"

#include <stdio.h>

bool rdp_is_builtin(MPI_Op op)
{
    return rdp_op_is_builtin(op);
}

static void describe_element(rdp_method *method, MPI_Datatype type)
{
    if (rdp_element_of("", &method->op, type, &method->element) ||
        (method->op.wraps && !method->element.loop))
        method->element.size = 0;
    /* The datatype outlives the method, and keeps its map. */
    rdp_element_release(&method->element);
}

void rdp_method_of_builtin(rdp_method *method, MPI_Op op, MPI_Datatype type)
{
    rdp_wrap_init(&method->op, op, true);
    describe_element(method, type);
}

void rdp_method_of_bytes(rdp_method *method, redop_fn *fn, void *data, bool commutes, size_t bytes)
{
    method->element = (rdp_element){.size = bytes};
    method->op = (redop_op){.fn = fn,
                            .data = data,
                            .commutes = commutes,
                            .mpi_op = MPI_OP_NULL,
                            .type = MPI_DATATYPE_NULL};
}

void rdp_method_of_type(rdp_method *method, redop_fn *fn, void *data, bool commutes,
                        MPI_Datatype type)
{
    rdp_method_of_bytes(method, fn, data, commutes, 0);
    describe_element(method, type);
}

int rdp_engine_start(MPI_Comm comm, rdp_team **context)
{
    rdp_team *team;
    int status = rdp_team_adopt(comm, &team);
    status = rdp_team_prepare(team, comm, status);
    *context = !status && team->state == RDP_TEAM_READY ? team : NULL;
    return status;
}

static rdp_checked_call call_of(const rdp_reduction *call, const rdp_method *method)
{
    return (rdp_checked_call){{call->collective, call->root, call->send, call->recv, call->count,
                               call->type, &method->op, call->comm, NULL},
                              method->element,
                              NULL};
}

bool rdp_engine_takes(const rdp_team *context, const rdp_reduction *call, const rdp_method *method)
{
    rdp_checked_call own = call_of(call, method);
    return method->element.size > 0 && rdp_suits_engine(context, &own);
}

/* The MPIs report ranks whose counts differ as a truncated message. */
static int error_class_of(int status)
{
    return status == REDOP_ERR_MISMATCH    ? MPI_ERR_TRUNCATE
           : status == REDOP_ERR_NO_MEMORY ? MPI_ERR_NO_MEM
                                           : MPI_ERR_OTHER;
}

int rdp_engine_run(rdp_team *context, const rdp_reduction *call, const rdp_method *method)
{
    rdp_checked_call own = call_of(call, method);
    int status = rdp_run_blocking(context, &own);
    if (!status)
        return MPI_SUCCESS;
    fprintf(stderr, "redop-preload: %s\n", redop_last_error());
    /* The engine has raised this one. */
    if (status == REDOP_ERR_MPI)
        return MPI_ERR_OTHER;
    return rdp_raise_on(call->comm, error_class_of(status));
}
