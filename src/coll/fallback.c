#include "coll/fallback.h"
#include "coll/agree.h"
#include "coll/arguments.h"
#include "devices/layout.h"

#include <limits.h>

static int call_mpi(const rdp_call *call, const void *send, void *recv, int count)
{
    MPI_Op op = call->op->mpi_op;
    switch (call->collective) {
    case RDP_REDUCE:
        return RDP_MPI(PMPI_Reduce, send, recv, count, call->type, op, call->root, call->comm);
    case RDP_ALLREDUCE:
        return RDP_MPI(PMPI_Allreduce, send, recv, count, call->type, op, call->comm);
    default:
        return RDP_MPI(PMPI_Reduce_scatter_block, send, recv, count, call->type, op, call->comm);
    }
}

static char *skip(const void *buffer, MPI_Count bytes)
{
    return buffer == MPI_IN_PLACE ? MPI_IN_PLACE : (char *)((uintptr_t)buffer + (uintptr_t)bytes);
}

/* MPI's counts are ints, and MPIs also overflow on that many bytes inside. */
static int call_in_pieces(const rdp_call *call, const rdp_layout *layout)
{
    MPI_Count piece = (1 << 30) / (layout->size > 0 ? layout->size : 1) + 1;
    int status = REDOP_SUCCESS;
    for (MPI_Count done = 0; done < call->count && !status; done += piece) {
        MPI_Count now = call->count - done < piece ? call->count - done : piece;
        status = call_mpi(call, skip(call->send, done * layout->extent),
                          skip(call->recv, done * layout->extent), (int)now);
    }
    return status;
}

/* A scatter cannot be cut into pieces, so a long one is a reduce to each rank in turn. */
static int scatter_by_reducing(const rdp_context *context, const rdp_call *call,
                               const rdp_layout *layout)
{
    const void *input = call->send == MPI_IN_PLACE ? call->recv : call->send;
    int status = REDOP_SUCCESS;
    for (int root = 0; root < context->size && !status; root++) {
        rdp_call block = *call;
        block.collective = RDP_REDUCE;
        block.root = root;
        block.send = skip(input, root * call->count * layout->extent);
        if (root == context->rank && block.send == call->recv)
            block.send = MPI_IN_PLACE;
        status = call_in_pieces(&block, layout);
    }
    return status;
}

static int run(const rdp_context *context, const rdp_call *call, const rdp_layout *layout)
{
    if (call->collective != RDP_REDUCE_SCATTER_BLOCK)
        return call_in_pieces(call, layout);
    if (call->count <= INT_MAX / context->size)
        return call_mpi(call, call->send, call->recv, (int)call->count);
    if (context->inter)
        return RDP_FAIL(REDOP_ERR_LIMIT,
                        "redop_reduce_scatter_block takes at most %d elements of input on an "
                        "intercommunicator",
                        INT_MAX);
    return scatter_by_reducing(context, call, layout);
}

int rdp_fall_back(const rdp_context *context, const rdp_call *call)
{
    rdp_layout layout;
    int status = rdp_layout_of(call->type, &layout);
    if (status)
        return status;
    rdp_capture capture = {call->op, REDOP_SUCCESS};
    rdp_capture *outer = rdp_op_capture(&capture);
    status = run(context, call, &layout);
    rdp_op_capture(outer);
    if (status || call->op->wraps)
        return status;

    /* The MPI carries no word of a failed op, so the ranks ask each other. */
    rdp_verdict verdict = rdp_compare_ranks(call->comm, capture.status, NULL, 0);
    if (capture.status)
        return capture.status;
    if (verdict.status && rdp_call_has_result(call, context->rank, context->inter))
        return RDP_FAIL(REDOP_ERR_OP, "%s: the op failed on rank %d, so the result is wrong",
                        rdp_collective_name(call->collective), verdict.failed_rank);
    return REDOP_SUCCESS;
}
