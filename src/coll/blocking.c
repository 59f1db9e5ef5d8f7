/* The public reductions that wait. */
#include "coll/entry.h"
#include "coll/repeat.h"

static int run(rdp_checked_call *checked)
{
    rdp_team *team;
    int status = rdp_enter_blocking(rdp_collective_name(checked->call.collective), checked, &team);
    if (!status)
        status = rdp_run_blocking(team, checked);
    rdp_call_release(checked);
    return status;
}

static inline int reduce(rdp_call call)
{
    rdp_checked_call checked;
    checked.call = call;
    return run(&checked);
}

static inline __attribute__((always_inline)) int repeat_or_reduce(rdp_call call)
{
    rdp_team *team = rdp_team_recall(call.comm);
    const redop_op *op = call.op;
    rdp_element element;
    if (!team || !op || !(op->kernel || op->wraps) ||
        rdp_element_of(rdp_collective_name(call.collective), op, call.type, &element))
        return reduce(call);
    int status = rdp_try_repeat(team, &call, &element);
    rdp_element_release(&element);
    return status == RDP_NOT_A_REPEAT ? reduce(call) : status;
}

int redop_reduce(const void *send, void *recv, MPI_Count count, MPI_Datatype type, redop_op *op,
                 int root, MPI_Comm comm)
{
    return repeat_or_reduce((rdp_call){RDP_REDUCE, root, send, recv, count, type, op, comm, NULL});
}

int redop_allreduce(const void *send, void *recv, MPI_Count count, MPI_Datatype type, redop_op *op,
                    MPI_Comm comm)
{
    return repeat_or_reduce((rdp_call){RDP_ALLREDUCE, 0, send, recv, count, type, op, comm, NULL});
}

int redop_reduce_scatter_block(const void *send, void *recv, MPI_Count count, MPI_Datatype type,
                               redop_op *op, MPI_Comm comm)
{
    return reduce((rdp_call){RDP_REDUCE_SCATTER_BLOCK, 0, send, recv, count, type, op, comm, NULL});
}

int redop_reduce_scatter(const void *send, void *recv, const MPI_Count counts[], MPI_Datatype type,
                         redop_op *op, MPI_Comm comm)
{
    return reduce((rdp_call){RDP_REDUCE_SCATTER, 0, send, recv, 0, type, op, comm, counts});
}

int redop_scan(const void *send, void *recv, MPI_Count count, MPI_Datatype type, redop_op *op,
               MPI_Comm comm)
{
    return reduce((rdp_call){RDP_SCAN, 0, send, recv, count, type, op, comm, NULL});
}

int redop_exscan(const void *send, void *recv, MPI_Count count, MPI_Datatype type, redop_op *op,
                 MPI_Comm comm)
{
    return reduce((rdp_call){RDP_EXSCAN, 0, send, recv, count, type, op, comm, NULL});
}

int redop_reduce_local(const void *in, void *inout, MPI_Count count, MPI_Datatype type,
                       redop_op *op)
{
    rdp_element element;
    int status = rdp_op_check(__func__, op);
    if (!status)
        status = rdp_element_of(__func__, op, type, &element);
    if (!status)
        rdp_element_release(&element);
    if (!status)
        status = rdp_check_count(__func__, count, 1, type);
    if (status || count == 0)
        return status;
    status = rdp_check_buffer(__func__, "in", in, type);
    if (!status)
        status = rdp_check_buffer(__func__, "inout", inout, type);
    return status ? status : rdp_op_apply(op, in, inout, (size_t)count, type);
}
