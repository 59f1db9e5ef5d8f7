#include "call.h"
#include "handles.h"

#include <stdio.h>

/* Where one of MPI's modules keeps the variables that stand for its special buffers. */
typedef struct sentinels {
    const void *in_place;
    const void *bottom;
} sentinels;

void rdp_fortran_sentinels(sentinels of_modules[2]);

rdp_fortran_call rdp_fortran_call_of(int kind, int64_t count, MPI_Fint type, redop_op *op, int root,
                                     MPI_Fint comm)
{
    static const char *const names[] = {
        "redop_reduce",     "redop_allreduce",   "redop_reduce_scatter_block", "redop_reduce_local",
        "redop_scan",       "redop_exscan",      "redop_reduce_scatter",       "redop_ireduce",
        "redop_iallreduce", "redop_reduce_init", "redop_allreduce_init"};
    /* An op that is alive shows that MPI is running, without asking it. */
    bool has_op = redop_mpi_op(op) != MPI_OP_NULL, running = has_op || mpi_running();
    rdp_fortran_call call = {.kind = kind,
                             .name = names[kind],
                             .count = count,
                             .type = TO_C(MPI_Type_f2c, MPI_DATATYPE_NULL, type, running),
                             .op = op,
                             .root = root,
                             .comm = TO_C(MPI_Comm_f2c, MPI_COMM_NULL, comm, running)};
    call.is_sound =
        has_op && count >= 0 && call.type != MPI_DATATYPE_NULL && call.comm != MPI_COMM_NULL;
    return call;
}

int rdp_fortran_run(const rdp_fortran_call *call, const void *send, void *recv,
                    redop_request **request)
{
    MPI_Count count = call->count;
    MPI_Datatype type = call->type;
    redop_op *op = call->op;
    MPI_Comm comm = call->comm;
    switch (call->kind) {
    case RDP_REDUCE:
        return redop_reduce(send, recv, count, type, op, call->root, comm);
    case RDP_ALLREDUCE:
        return redop_allreduce(send, recv, count, type, op, comm);
    case RDP_REDUCE_SCATTER_BLOCK:
        return redop_reduce_scatter_block(send, recv, count, type, op, comm);
    case RDP_SCAN:
        return redop_scan(send, recv, count, type, op, comm);
    case RDP_EXSCAN:
        return redop_exscan(send, recv, count, type, op, comm);
    case RDP_REDUCE_SCATTER:
        return redop_reduce_scatter(send, recv, call->counts, type, op, comm);
    case RDP_IREDUCE:
        return redop_ireduce(send, recv, count, type, op, call->root, comm, request);
    case RDP_IALLREDUCE:
        return redop_iallreduce(send, recv, count, type, op, comm, request);
    case RDP_REDUCE_INIT:
        return redop_reduce_init(send, recv, count, type, op, call->root, comm, request);
    case RDP_ALLREDUCE_INIT:
        return redop_allreduce_init(send, recv, count, type, op, comm, request);
    default:
        return redop_reduce_local(send, recv, count, type, op);
    }
}

int rdp_fortran_share_refusal(rdp_fortran_call call, int status)
{
    char message[512];
    snprintf(message, sizeof message, "%s", redop_last_error());
    call.count = -1;
    call.counts = NULL;
    redop_request *never_made = NULL;
    (void)rdp_fortran_run(&call, NULL, NULL, &never_made);
    return redop_fail(status, "%s", message);
}

int rdp_fortran_check_comm(const rdp_fortran_call *call, int mpi_code)
{
    if (mpi_code != MPI_SUCCESS)
        return redop_fail(REDOP_ERR_MPI, "%s: MPI cannot describe the communicator: code %d",
                          call->name, mpi_code);
    return REDOP_SUCCESS;
}

int rdp_fortran_role_at_root(const rdp_fortran_call *call, rdp_fortran_role *role)
{
    int inter = 0, rank = 0;
    int code = MPI_Comm_test_inter(call->comm, &inter);
    if (code == MPI_SUCCESS)
        code = MPI_Comm_rank(call->comm, &rank);
    role->sends = !inter || call->root >= 0;
    role->receives = call->root == (inter ? MPI_ROOT : rank);
    return rdp_fortran_check_comm(call, code);
}

int rdp_fortran_measure(const rdp_fortran_call *call, const char *name, MPI_Count count,
                        rdp_fortran_reach *reach)
{
    MPI_Count lower_bound, extent, first, true_extent, last, end;
    *reach = (rdp_fortran_reach){0};
    if (count == 0)
        return REDOP_SUCCESS;
    if (MPI_Type_get_extent_x(call->type, &lower_bound, &extent) != MPI_SUCCESS ||
        MPI_Type_get_true_extent_x(call->type, &first, &true_extent) != MPI_SUCCESS)
        return redop_fail(REDOP_ERR_TYPE, "%s: datatype is not a valid handle", call->name);
    if (__builtin_mul_overflow(count - 1, extent, &last) ||
        __builtin_add_overflow(last > 0 ? last : 0, first + true_extent, &end))
        return redop_fail(REDOP_ERR_LIMIT, "%s: %lld elements are more than memory can hold",
                          call->name, (long long)count);
    if (true_extent > 0 && first + (last < 0 ? last : 0) < 0)
        return redop_fail(REDOP_ERR_TYPE, "%s: the datatype has data before the start of %s",
                          call->name, name);
    *reach =
        (rdp_fortran_reach){count, extent, first, true_extent, true_extent > 0 ? (size_t)end : 0};
    return REDOP_SUCCESS;
}

int rdp_fortran_check_length(const char *caller, const char *name, const CFI_cdesc_t *array,
                             const rdp_fortran_reach *reach)
{
    size_t bytes = rdp_section_bytes(array);
    if (bytes < reach->bytes)
        return redop_fail(REDOP_ERR_ARG,
                          "%s: %s is too short: it has %zu bytes, and %lld elements of the "
                          "datatype need %zu%s",
                          caller, name, bytes, (long long)reach->count, reach->bytes,
                          array->rank == 0 ? ": pass a section such as a(i:), not a(i)" : "");
    return REDOP_SUCCESS;
}

bool rdp_fortran_is_sentinel(const CFI_cdesc_t *array, void **in_c)
{
    sentinels of_modules[2];
    rdp_fortran_sentinels(of_modules);
    for (int i = 0; i < 2; i++) {
        bool in_place = array->base_addr == of_modules[i].in_place;
        if (in_place || array->base_addr == of_modules[i].bottom) {
            *in_c = in_place ? MPI_IN_PLACE : MPI_BOTTOM;
            return true;
        }
    }
    return false;
}
