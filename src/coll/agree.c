#include "coll/agree.h"
#include "devices/builtin.h"
#include "devices/kernel.h"

#include <inttypes.h>
#include <string.h>

/* One maximum finds both ends of each value: the complement's is the least. */
rdp_verdict rdp_compare_ranks(MPI_Comm comm, int status, const int64_t *values, int count)
{
    int rank, inter;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_test_inter(comm, &inter);
    int64_t own[1 + 2 * RDP_MAX_COMPARED], all[1 + 2 * RDP_MAX_COMPARED];
    int length = 1 + 2 * count;
    own[0] = status ? (int64_t)status << 32 | rank : 0;
    for (int i = 0; i < count; i++) {
        own[1 + 2 * i] = values ? values[i] : INT64_MIN;
        own[2 + 2 * i] = values ? ~values[i] : INT64_MIN;
    }
    /* An intercommunicator gives each group the other's result, so it takes two passes. */
    for (int pass = 0; pass <= inter; pass++) {
        int failure = RDP_MPI(PMPI_Allreduce, own, all, length, MPI_INT64_T, MPI_MAX, comm);
        if (failure)
            return (rdp_verdict){failure, rank, -1, 0, 0};
        for (int i = 0; i < length; i++)
            own[i] = all[i] > own[i] ? all[i] : own[i];
    }
    rdp_verdict verdict = {(int)(own[0] >> 32), (int)(own[0] & INT32_MAX), -1, 0, 0};
    for (int i = count - 1; i >= 0; i--) {
        if (own[1 + 2 * i] != ~own[2 + 2 * i]) {
            verdict.differing = i;
            verdict.most = own[1 + 2 * i];
            verdict.least = ~own[2 + 2 * i];
        }
    }
    return verdict;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

/* What can be told of an op across processes: a function's address cannot, and state may hold
 * padding. */
static int64_t fingerprint(const redop_op *op)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    if (op->kernel)
        hash = hash_text(hash_text(hash, op->kernel->descriptor.name), op->kernel->descriptor.text);
    else if (op->wraps)
        hash = rdp_op_is_builtin(op->mpi_op) ? (uint64_t)MPI_Op_c2f(op->mpi_op) : 0;
    return (int64_t)(hash << 1 | op->commutes);
}

int rdp_check_ranks(const rdp_call *call, int status)
{
    enum { COLLECTIVE, COUNT, TYPE_SIZE, EXTENT, ROOT, OP, VALUE_COUNT };
    static const char *const names[] = {"the collective",        "count", "the datatype's size",
                                        "the datatype's extent", "root",  "the op"};
    int inter;
    MPI_Comm_test_inter(call->comm, &inter);
    int64_t values[VALUE_COUNT] = {[COLLECTIVE] = call->collective};
    /* The groups of an intercommunicator pass different roots, and to a scatter different counts.
     */
    bool takes_part = !inter || call->collective != RDP_REDUCE || call->root != MPI_PROC_NULL;
    if (!status && takes_part) {
        MPI_Count size, lower_bound, extent;
        MPI_Type_size_x(call->type, &size);
        MPI_Type_get_extent_x(call->type, &lower_bound, &extent);
        values[COUNT] = inter && call->collective == RDP_REDUCE_SCATTER_BLOCK ? 0 : call->count;
        values[TYPE_SIZE] = size;
        values[EXTENT] = extent;
        values[ROOT] = inter ? 0 : call->root;
        values[OP] = fingerprint(call->op);
    }
    rdp_verdict verdict =
        rdp_compare_ranks(call->comm, status, takes_part ? values : NULL, VALUE_COUNT);
    const char *caller = rdp_collective_name(call->collective);
    if (status)
        return status;
    if (verdict.status)
        return RDP_FAIL(REDOP_ERR_MISMATCH, "%s: rank %d's arguments were refused: %s", caller,
                        verdict.failed_rank, redop_strerror(verdict.status));
    if (verdict.differing == COLLECTIVE || verdict.differing == OP)
        return RDP_FAIL(REDOP_ERR_MISMATCH, "%s: %s differs between ranks", caller,
                        names[verdict.differing]);
    if (verdict.differing >= 0)
        return RDP_FAIL(REDOP_ERR_MISMATCH,
                        "%s: %s differs between ranks, from %" PRId64 " to %" PRId64
                        ", and is %" PRId64 " here",
                        caller, names[verdict.differing], verdict.least, verdict.most,
                        values[verdict.differing]);
    return REDOP_SUCCESS;
}
