#include "coll/fallback.h"
#include "coll/agree.h"
#include "coll/arguments.h"
#include "devices/mirror.h"

#include <limits.h>
#include <stdlib.h>

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 40100000
#define IS_NEWER_MPICH true
#else
#define IS_NEWER_MPICH false
#endif

/* Open MPI's ring allreduce overruns its own buffer if a datatype's data starts late. */
static int allreduce_by_way_of_a_root(const rdp_call *call, const void *send, void *recv, int count)
{
    int rank;
    MPI_Comm_rank(call->comm, &rank);
    const void *input = send == MPI_IN_PLACE && rank != 0 ? recv : send;
    int status = RDP_MPI(PMPI_Reduce, input, rank == 0 ? recv : NULL, count, call->type,
                         call->op->mpi_op, 0, call->comm);
    return status ? status : RDP_MPI(PMPI_Bcast, recv, count, call->type, 0, call->comm);
}

/* MPICH 5's blocking reduce to any root but 0 frees a wrong pointer if the data starts late. */
static int reduce_by_request(const rdp_call *call, const void *send, void *recv, int count)
{
    MPI_Request request;
    int status = RDP_MPI(PMPI_Ireduce, send, recv, count, call->type, call->op->mpi_op, call->root,
                         call->comm, &request);
    return status ? status : RDP_MPI(PMPI_Wait, &request, MPI_STATUS_IGNORE);
}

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
    return buffer == MPI_IN_PLACE ? MPI_IN_PLACE : rdp_displace(buffer, bytes);
}

/* MPI's counts are ints, and MPIs also overflow on that many bytes inside. */
static int call_in_pieces(const rdp_context *context, const rdp_call *call,
                          const rdp_layout *layout)
{
    bool late = !context->inter && layout->first != 0;
    int (*reduce)(const rdp_call *, const void *, void *, int) = call_mpi;
    if (late && call->collective == RDP_ALLREDUCE)
        reduce = allreduce_by_way_of_a_root;
    if (late && call->collective == RDP_REDUCE && call->root != 0 && IS_NEWER_MPICH)
        reduce = reduce_by_request;
    MPI_Count piece = (1 << 30) / (layout->size > 0 ? layout->size : 1) + 1;
    int status = REDOP_SUCCESS;
    for (MPI_Count done = 0; done < call->count && !status; done += piece) {
        MPI_Count now = call->count - done < piece ? call->count - done : piece;
        status = reduce(call, skip(call->send, done * layout->extent),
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
        status = call_in_pieces(context, &block, layout);
    }
    return status;
}

static int run(const rdp_context *context, const rdp_call *call, const rdp_layout *layout)
{
    if (call->collective != RDP_REDUCE_SCATTER_BLOCK)
        return call_in_pieces(context, call, layout);
    /* MPICH 4.0 scatters wrongly if an op does not commute and a datatype has a gap at an end. */
    if (call->count <= INT_MAX / context->size && (context->inter || rdp_layout_is_dense(layout)))
        return call_mpi(call, call->send, call->recv, (int)call->count);
    if (context->inter)
        return RDP_FAIL(REDOP_ERR_LIMIT,
                        "redop_reduce_scatter_block takes at most %d elements of input on an "
                        "intercommunicator",
                        INT_MAX);
    return scatter_by_reducing(context, call, layout);
}

/* The MPI carries no word of a failed op, so the ranks ask each other afterwards. */
static int run_on_host(const rdp_context *context, const rdp_call *call, const rdp_layout *layout)
{
    rdp_capture capture = {call->op, REDOP_SUCCESS};
    rdp_capture *outer = rdp_op_capture(&capture);
    int status = run(context, call, layout);
    rdp_op_capture(outer);
    if (status || call->op->wraps)
        return status;
    rdp_verdict verdict = rdp_compare_ranks(call->comm, capture.status, NULL, 0);
    if (capture.status)
        return capture.status;
    if (verdict.status && rdp_call_has_result(call, context->rank, context->inter))
        return RDP_FAIL(REDOP_ERR_OP, "%s: the op failed on rank %d, so the result is wrong",
                        rdp_collective_name(call->collective), verdict.failed_rank);
    return REDOP_SUCCESS;
}

/* Points the call at host copies of its buffers, where they are device memory. */
static int open_mirrors(const rdp_context *context, rdp_call *call, const rdp_layout *layout,
                        rdp_mirror *send, rdp_mirror *recv)
{
    size_t count = (size_t)call->count;
    size_t inputs =
        count * (size_t)(call->collective == RDP_REDUCE_SCATTER_BLOCK ? context->size : 1);
    bool in_place = call->send == MPI_IN_PLACE;
    int status = REDOP_SUCCESS;
    if (!in_place && rdp_call_has_input(call, context->inter)) {
        status = rdp_mirror_open(send, call->op->binding, call->send, inputs, layout, true);
        call->send = send->host;
    }
    if (!status && rdp_call_has_result(call, context->rank, context->inter)) {
        status = rdp_mirror_open(recv, call->op->binding, call->recv, in_place ? inputs : count,
                                 layout, in_place);
        call->recv = recv->host;
    }
    return status;
}

/* MPICH 4.0 crashes in a reduce in place to any root but 0, so there the root sends a copy. */
static int avoid_in_place(rdp_call *call, const rdp_layout *layout, void **copy)
{
#if defined(MPICH_VERSION) && MPI_VERSION >= 4
    if (call->collective != RDP_REDUCE || call->send != MPI_IN_PLACE || call->root == 0 ||
        layout->size == 0)
        return REDOP_SUCCESS;
    ptrdiff_t offset;
    size_t bytes = rdp_layout_span(layout, (size_t)call->count, &offset);
    *copy = malloc(bytes);
    if (!*copy)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "redop_reduce: no memory to copy %zu bytes", bytes);
    call->send = rdp_displace(*copy, -offset);
    /* Not memcpy: the gaps between an element's fields may not be mapped. */
    return RDP_MPI(PMPI_Gather_c, call->recv, call->count, call->type, rdp_displace(*copy, -offset),
                   call->count, call->type, 0, MPI_COMM_SELF);
#else
    (void)call;
    (void)layout;
    (void)copy;
    return REDOP_SUCCESS;
#endif
}

int rdp_fall_back(const rdp_context *context, const rdp_call *call)
{
    rdp_call on_host = *call;
    /* MPICH refuses NULL even for a buffer that it will not use. */
    if (!rdp_call_has_input(call, context->inter))
        on_host.send = &on_host;
    rdp_mirror send = {0}, recv = {0};
    rdp_layout layout = {0};
    int status = rdp_layout_of(call->type, &layout);
    if (!status && call->op->binding)
        status = open_mirrors(context, &on_host, &layout, &send, &recv);

    void *copy = NULL;
    if (!status)
        status = avoid_in_place(&on_host, &layout, &copy);

    /* No rank knows whether another's op is on a device, so all of them ask. */
    rdp_verdict verdict = rdp_compare_ranks(call->comm, status, NULL, 0);
    if (!status && verdict.status)
        status = redop_fail(verdict.status, "%s could not start on rank %d: %s",
                            rdp_collective_name(call->collective), verdict.failed_rank,
                            redop_strerror(verdict.status));
    if (!status)
        status = run_on_host(context, &on_host, &layout);
    if (!status && recv.scratch)
        status = rdp_mirror_store(&recv);
    free(copy);
    rdp_mirror_close(&recv);
    rdp_mirror_close(&send);
    return status;
}
