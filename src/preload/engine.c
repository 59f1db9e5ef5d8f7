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
    if (rdp_element_of("", &method->op, type, &method->element))
        method->element.size = 0;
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

int rdp_engine_start(MPI_Comm comm, rdp_context **context)
{
    rdp_context *made = NULL;
    int status = rdp_context_create(comm, &made);
    *context = made && made->fast ? made : NULL;
    return status;
}

static rdp_call call_of(const rdp_reduction *call, const rdp_method *method)
{
    return (rdp_call){.collective = call->collective,
                      .root = call->root,
                      .send = call->send,
                      .recv = call->recv,
                      .count = call->count,
                      .type = call->type,
                      .op = &method->op,
                      .comm = call->comm};
}

bool rdp_engine_takes(const rdp_context *context, const rdp_reduction *call,
                      const rdp_method *method)
{
    rdp_call own = call_of(call, method);
    return rdp_has_fast_path(context, &own, &method->element);
}

/* The MPIs report ranks whose counts differ as a truncated message. */
static int error_class_of(int status)
{
    return status == REDOP_ERR_MISMATCH    ? MPI_ERR_TRUNCATE
           : status == REDOP_ERR_NO_MEMORY ? MPI_ERR_NO_MEM
                                           : MPI_ERR_OTHER;
}

int rdp_engine_run(rdp_context *context, const rdp_reduction *call, const rdp_method *method)
{
    rdp_call own = call_of(call, method);
    int status = rdp_run_fast_path(context, &own, &method->element);
    if (!status)
        return MPI_SUCCESS;
    fprintf(stderr, "redop-preload: %s\n", redop_last_error());
    return rdp_raise_on(call->comm, error_class_of(status));
}
