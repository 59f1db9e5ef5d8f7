/* The blocking collectives on Fortran arrays. */
#include "call.h"

/* How many elements this rank's send and recv hold. */
typedef struct lengths {
    MPI_Count send, recv;
} lengths;

static int open_operand(const rdp_fortran_call *call, const char *name, const CFI_cdesc_t *array,
                        MPI_Count count, rdp_section *section)
{
    rdp_fortran_reach reach;
    int status = rdp_fortran_measure(call, name, count, &reach);
    if (!status)
        status = rdp_fortran_check_length(call->name, name, array, &reach);
    if (!status && !rdp_section_open(array, reach.bytes, section))
        return redop_fail(REDOP_ERR_NO_MEMORY, "%s: no memory to make %s contiguous", call->name,
                          name);
    return status;
}

/* A total that overflows is left at the largest count, which no array has. */
static int scatter_lengths(const rdp_fortran_call *call, lengths *of)
{
    int ranks = 0, rank = 0, code = MPI_Comm_size(call->comm, &ranks);
    if (code == MPI_SUCCESS && call->counts)
        code = MPI_Comm_rank(call->comm, &rank);
    if (code != MPI_SUCCESS)
        return rdp_fortran_check_comm(call, code);
    if (!call->counts) {
        if (__builtin_mul_overflow(call->count, ranks, &of->send))
            of->send = INT64_MAX;
        return REDOP_SUCCESS;
    }
    if (call->count != ranks)
        return redop_fail(REDOP_ERR_ARG, "%s: there are %lld counts for %d ranks", call->name,
                          (long long)call->count, ranks);
    *of = (lengths){0, call->counts[rank]};
    for (int i = 0; i < ranks; i++) {
        if (call->counts[i] < 0)
            return redop_fail(REDOP_ERR_ARG, "%s: the count of rank %d is %lld", call->name, i,
                              (long long)call->counts[i]);
        if (__builtin_add_overflow(of->send, call->counts[i], &of->send))
            of->send = INT64_MAX;
    }
    return REDOP_SUCCESS;
}

static int lengths_of(const rdp_fortran_call *call, bool in_place, lengths *of)
{
    int status = REDOP_SUCCESS, rank = 0;
    rdp_fortran_role role = {true, true};
    *of = (lengths){call->count, call->count};
    if (call->kind == RDP_REDUCE_SCATTER_BLOCK || call->kind == RDP_REDUCE_SCATTER) {
        status = scatter_lengths(call, of);
        of->recv = in_place ? of->send : of->recv;
    } else if (call->kind == RDP_REDUCE) {
        status = rdp_fortran_role_at_root(call, &role);
    } else if (call->kind == RDP_EXSCAN && !in_place) {
        status = rdp_fortran_check_comm(call, MPI_Comm_rank(call->comm, &rank));
        role.receives = rank > 0;
    }
    *of = (lengths){role.sends ? of->send : 0, role.receives ? of->recv : 0};
    return status;
}

static int reduce(const rdp_fortran_call *call, const CFI_cdesc_t *send, const CFI_cdesc_t *recv)
{
    rdp_section in = {.data = send->base_addr}, out = {.data = recv->base_addr};
    bool send_is_special = rdp_fortran_is_sentinel(send, &in.data);
    bool recv_is_special = rdp_fortran_is_sentinel(recv, &out.data);
    if (!call->is_sound)
        return rdp_fortran_run(call, in.data, out.data, NULL);

    bool local = call->kind == RDP_REDUCE_LOCAL;
    lengths of;
    int status = lengths_of(call, in.data == MPI_IN_PLACE, &of);
    if (!status && !send_is_special)
        status = open_operand(call, local ? "invec" : "sendbuf", send, of.send, &in);
    if (!status && !recv_is_special)
        status = open_operand(call, local ? "inoutvec" : "recvbuf", recv, of.recv, &out);
    status = status ? rdp_fortran_share_refusal(*call, status)
                    : rdp_fortran_run(call, in.data, out.data, NULL);
    rdp_section_close(&out, !status);
    rdp_section_close(&in, false);
    return status;
}

int rdp_fortran_collective(int kind, const CFI_cdesc_t *send, const CFI_cdesc_t *recv,
                           int64_t count, MPI_Fint type, redop_op *op, int root, MPI_Fint comm)
{
    rdp_fortran_call call = rdp_fortran_call_of(kind, count, type, op, root, comm);
    return reduce(&call, send, recv);
}

_Static_assert(sizeof(MPI_Count) == sizeof(int64_t), "Fortran passes counts of 64 bits");

/* Here the call's count is the number of counts. */
int rdp_fortran_scatter(const CFI_cdesc_t *send, const CFI_cdesc_t *recv, const MPI_Count *counts,
                        int64_t ranks, MPI_Fint type, redop_op *op, MPI_Fint comm)
{
    static const MPI_Count none[1];
    rdp_fortran_call call = rdp_fortran_call_of(RDP_REDUCE_SCATTER, ranks, type, op, 0, comm);
    call.counts = !call.is_sound ? NULL : ranks > 0 ? counts : none;
    return reduce(&call, send, recv);
}
