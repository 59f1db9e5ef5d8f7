/* The public reductions. */
#include "coll/agree.h"
#include "coll/arguments.h"
#include "coll/dispatch.h"
#include "coll/fallback.h"
#include "core/runtime.h"

/* Without REDOP_CHECK, a rank with bad arguments does not even join the set-up. */
static int set_up(const rdp_call *call, int argument_status, rdp_context **context)
{
    rdp_tuning tuning;
    if (argument_status && (rdp_tuning_read(&tuning) || !tuning.check))
        return argument_status;
    return rdp_context_create(call->comm, context);
}

static int reduce(const rdp_call *call)
{
    int status = rdp_runtime_require(rdp_collective_name(call->collective));
    if (status)
        return status;
    if (call->comm == MPI_COMM_NULL)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: comm is MPI_COMM_NULL",
                        rdp_collective_name(call->collective));
    rdp_context *context = rdp_context_find(call->comm);
    rdp_element element;
    status = rdp_call_check(call, context, &element);
    if (!context) {
        int failure = set_up(call, status, &context);
        if (failure)
            return failure;
    }
    if (context->tuning.check)
        status = rdp_check_ranks(call, status);
    /* On an intercommunicator, other ranks may have a count when this one has none. */
    if (status || (call->count == 0 && !context->inter))
        return status;
    if (rdp_has_fast_path(context, call, &element))
        return rdp_run_fast_path(context, call, &element);
    if (context->tuning.verbose)
        rdp_describe(context, call, NULL);
    return rdp_fall_back(context, call);
}

int redop_reduce(const void *send, void *recv, MPI_Count count, MPI_Datatype type, redop_op *op,
                 int root, MPI_Comm comm)
{
    return reduce(&(rdp_call){RDP_REDUCE, root, send, recv, count, type, op, comm});
}

int redop_allreduce(const void *send, void *recv, MPI_Count count, MPI_Datatype type, redop_op *op,
                    MPI_Comm comm)
{
    return reduce(&(rdp_call){RDP_ALLREDUCE, 0, send, recv, count, type, op, comm});
}

int redop_reduce_scatter_block(const void *send, void *recv, MPI_Count count, MPI_Datatype type,
                               redop_op *op, MPI_Comm comm)
{
    return reduce(&(rdp_call){RDP_REDUCE_SCATTER_BLOCK, 0, send, recv, count, type, op, comm});
}

int redop_reduce_local(const void *in, void *inout, MPI_Count count, MPI_Datatype type,
                       redop_op *op)
{
    rdp_element element;
    int status = rdp_op_check(__func__, op);
    if (!status)
        status = rdp_element_of(__func__, op, type, &element);
    if (!status)
        status = rdp_check_count(__func__, count, 1, type);
    if (status || count == 0)
        return status;
    status = rdp_check_buffer(__func__, "in", in, type);
    if (!status)
        status = rdp_check_buffer(__func__, "inout", inout, type);
    return status ? status : rdp_op_apply(op, in, inout, (size_t)count, type);
}
