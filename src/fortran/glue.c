/* What the Fortran modules need from C: handles converted, and arrays measured and packed. */
#include "section.h"

#include <redop.h>
#include <redop/ops.h>
#include <stdint.h>
#include <stdio.h>

/* As in redop_base.f90. */
enum { REDUCE, ALLREDUCE, REDUCE_SCATTER_BLOCK, REDUCE_LOCAL };

/* Where one of MPI's modules keeps the variables that stand for its special buffers. */
typedef struct sentinels {
    const void *in_place;
    const void *bottom;
} sentinels;

int rdp_fortran_combine(const void *in, void *inout, int64_t count, MPI_Fint type, void *closure);
void rdp_fortran_release(void *closure);
void rdp_fortran_sentinels(sentinels of_modules[2]);

/* Open MPI aborts if a handle is converted while it is not running. */
static bool mpi_running(void)
{
    int initialized, finalized;
    return MPI_Initialized(&initialized) == MPI_SUCCESS && initialized &&
           MPI_Finalized(&finalized) == MPI_SUCCESS && !finalized;
}

/* Open MPI converts a handle that names nothing to a null pointer. */
#define TO_C(convert, null, handle, running) ((running) && convert(handle) ? convert(handle) : null)

static MPI_Comm comm_to_c(MPI_Fint comm)
{
    return TO_C(MPI_Comm_f2c, MPI_COMM_NULL, comm, mpi_running());
}

static int call_closure(const void *in, void *inout, size_t count, MPI_Datatype type, void *closure)
{
    return rdp_fortran_combine(in, inout, (int64_t)count, MPI_Type_c2f(type), closure);
}

int rdp_fortran_create(void *closure, bool commutes, redop_op **op)
{
    return redop_create(call_closure, closure, rdp_fortran_release, commutes ? REDOP_COMMUTES : 0,
                        op);
}

int rdp_fortran_wrap(MPI_Fint mpi_op, redop_op **op)
{
    return redop_wrap(TO_C(MPI_Op_f2c, MPI_OP_NULL, mpi_op, mpi_running()), op);
}

MPI_Fint rdp_fortran_mpi_op(const redop_op *op, MPI_Fint null)
{
    MPI_Op mpi_op = redop_mpi_op(op);
    return mpi_op == MPI_OP_NULL ? null : MPI_Op_c2f(mpi_op);
}

int rdp_fortran_fail(int code, const char *text, int length)
{
    return redop_fail(code, "%.*s", length, text);
}

int rdp_fortran_alloc(int64_t bytes, MPI_Fint comm, void **base)
{
    if (bytes < 0)
        return redop_fail(REDOP_ERR_ARG, "redop_alloc: bytes is %lld", (long long)bytes);
    return redop_alloc((size_t)bytes, comm_to_c(comm), base);
}

void *rdp_fortran_address(void *variable)
{
    return variable;
}

/* ---- Collectives ---- */

typedef struct call {
    int kind;
    MPI_Count count;
    MPI_Datatype type;
    redop_op *op;
    int root;
    MPI_Comm comm;
} call;

static const char *const call_names[] = {"redop_reduce", "redop_allreduce",
                                         "redop_reduce_scatter_block", "redop_reduce_local"};

static int run(const call *call, const void *send, void *recv)
{
    switch (call->kind) {
    case REDUCE:
        return redop_reduce(send, recv, call->count, call->type, call->op, call->root, call->comm);
    case ALLREDUCE:
        return redop_allreduce(send, recv, call->count, call->type, call->op, call->comm);
    case REDUCE_SCATTER_BLOCK:
        return redop_reduce_scatter_block(send, recv, call->count, call->type, call->op,
                                          call->comm);
    default:
        return redop_reduce_local(send, recv, call->count, call->type, call->op);
    }
}

/* Returns a refusal made here, after giving the C function a count that it refuses too: under
 * REDOP_CHECK=1 that is how the other ranks hear of it. */
static int share_refusal(call call, int status)
{
    char message[512];
    snprintf(message, sizeof message, "%s", redop_last_error());
    call.count = -1;
    (void)run(&call, NULL, NULL);
    return redop_fail(status, "%s", message);
}

/* Whether the array is MPI_IN_PLACE or MPI_BOTTOM, of either module, and if so C's. */
static bool is_sentinel(const CFI_cdesc_t *array, const sentinels of_modules[2], void **in_c)
{
    for (int i = 0; i < 2; i++) {
        bool in_place = array->base_addr == of_modules[i].in_place;
        if (in_place || array->base_addr == of_modules[i].bottom) {
            *in_c = in_place ? MPI_IN_PLACE : MPI_BOTTOM;
            return true;
        }
    }
    return false;
}

/* Opens an array that must hold this many blocks of the call's count elements. */
static int open_operand(const call *call, const char *name, const CFI_cdesc_t *array, int blocks,
                        rdp_section *section)
{
    const char *caller = call_names[call->kind];
    MPI_Count lower_bound, extent, first, true_extent, count, last, end;
    if (blocks == 0)
        return REDOP_SUCCESS;
    if (MPI_Type_get_extent_x(call->type, &lower_bound, &extent) != MPI_SUCCESS ||
        MPI_Type_get_true_extent_x(call->type, &first, &true_extent) != MPI_SUCCESS)
        return redop_fail(REDOP_ERR_TYPE, "%s: datatype is not a valid handle", caller);
    if (__builtin_mul_overflow(call->count, blocks, &count) ||
        __builtin_mul_overflow(count - 1, extent, &last) ||
        __builtin_add_overflow(last > 0 ? last : 0, first + true_extent, &end))
        return redop_fail(REDOP_ERR_LIMIT, "%s: count is %lld, more than memory can hold", caller,
                          (long long)call->count);
    if (true_extent > 0 && first + (last < 0 ? last : 0) < 0)
        return redop_fail(REDOP_ERR_TYPE, "%s: the datatype has data before the start of %s",
                          caller, name);
    size_t needed = true_extent > 0 ? (size_t)end : 0, bytes = rdp_section_bytes(array);
    if (bytes < needed)
        return redop_fail(REDOP_ERR_ARG,
                          "%s: %s is too short: it has %zu bytes, and %lld elements of the "
                          "datatype need %zu%s",
                          caller, name, bytes, (long long)count, needed,
                          array->rank == 0 ? ": pass a section such as a(i:), not a(i)" : "");
    if (!rdp_section_open(array, needed, section))
        return redop_fail(REDOP_ERR_NO_MEMORY, "%s: no memory to make %s contiguous", caller, name);
    return REDOP_SUCCESS;
}

/* How many blocks of count elements this rank's send and recv hold. */
static int count_blocks(const call *call, bool in_place, int *send, int *recv)
{
    int code = MPI_SUCCESS, inter = 0, rank = 0;
    *send = *recv = 1;
    if (call->kind == REDUCE_SCATTER_BLOCK) {
        code = MPI_Comm_size(call->comm, in_place ? recv : send);
    } else if (call->kind == REDUCE) {
        code = MPI_Comm_test_inter(call->comm, &inter);
        if (code == MPI_SUCCESS)
            code = MPI_Comm_rank(call->comm, &rank);
        *send = !inter || call->root >= 0;
        *recv = call->root == (inter ? MPI_ROOT : rank);
    }
    if (code != MPI_SUCCESS)
        return redop_fail(REDOP_ERR_MPI, "%s: MPI cannot describe the communicator: code %d",
                          call_names[call->kind], code);
    return REDOP_SUCCESS;
}

int rdp_fortran_collective(int kind, const CFI_cdesc_t *send, const CFI_cdesc_t *recv,
                           int64_t count, MPI_Fint type, redop_op *op, int root, MPI_Fint comm)
{
    /* An op that is alive shows that MPI is running, without asking it. */
    bool has_op = redop_mpi_op(op) != MPI_OP_NULL, running = has_op || mpi_running();
    call call = {kind, count, TO_C(MPI_Type_f2c, MPI_DATATYPE_NULL, type, running),
                 op,   root,  TO_C(MPI_Comm_f2c, MPI_COMM_NULL, comm, running)};

    sentinels of_modules[2];
    rdp_fortran_sentinels(of_modules);
    rdp_section in = {.data = send->base_addr}, out = {.data = recv->base_addr};
    bool send_is_special = is_sentinel(send, of_modules, &in.data);
    bool recv_is_special = is_sentinel(recv, of_modules, &out.data);

    /* The C function refuses these calls, or has nothing to do. */
    if (!has_op || count <= 0 || call.type == MPI_DATATYPE_NULL || call.comm == MPI_COMM_NULL)
        return run(&call, in.data, out.data);

    int send_blocks, recv_blocks;
    int status = count_blocks(&call, in.data == MPI_IN_PLACE, &send_blocks, &recv_blocks);
    if (!status)
        status = open_operand(&call, kind == REDUCE_LOCAL ? "invec" : "sendbuf", send,
                              send_is_special ? 0 : send_blocks, &in);
    if (!status)
        status = open_operand(&call, kind == REDUCE_LOCAL ? "inoutvec" : "recvbuf", recv,
                              recv_is_special ? 0 : recv_blocks, &out);
    status = status ? share_refusal(call, status) : run(&call, in.data, out.data);
    rdp_section_close(&out, !status);
    rdp_section_close(&in, false);
    return status;
}

int rdp_fortran_exact_sum(const CFI_cdesc_t *values, size_t count, double *sum, MPI_Fint comm)
{
    /* Without a copy, a null pointer fails the call on every rank, so that none waits. */
    rdp_section section;
    bool opened = rdp_section_open(values, count * sizeof(double), &section);
    int status = redop_exact_sum(opened ? section.data : NULL, count, sum, comm_to_c(comm));
    rdp_section_close(&section, false);
    return opened ? status
                  : redop_fail(REDOP_ERR_NO_MEMORY,
                               "redop_exact_sum: no memory to make values contiguous");
}
