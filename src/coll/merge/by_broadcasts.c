/* For a communicator that spans nodes when the MPI has no communicator left for redop's messages.
 * Each rank in turn broadcasts its value and the root merges it, so the steps are linear. */
#include "coll/merge/merge.h"
#include "coll/merge/merger.h"
#include "coll/team/agree.h"

enum { PIECE_BYTES = 1 << 30 };

/* Collective. Returns this rank's status, or else another's failure. */
static int agree(const rdp_call *call, int status)
{
    const char *caller = rdp_collective_name(call->collective);
    int64_t values[] = {call->collective, call->root};
    rdp_verdict verdict = rdp_compare_ranks(call->comm, status, values, 2);
    if (status || verdict.is_unknown)
        return status ? status : verdict.status;
    if (verdict.status)
        return rdp_merge_failure_elsewhere(caller, verdict.status, verdict.failed_rank);
    if (verdict.differing >= 0)
        return RDP_FAIL(REDOP_ERR_MISMATCH, "%s: the ranks disagree on the collective or root",
                        caller);
    return REDOP_SUCCESS;
}

/* Collective, and it fails on every rank or none, also if `status` is a failure on one. Every
 * rank's `copy` becomes the source's value. */
static int share(const rdp_team *team, const rdp_call *call, int source, rdp_bytes value,
                 redop_output *copy, int status)
{
    uint64_t size = value.size;
    status = agree(call, status);
    if (status)
        return status;
    copy->size = 0;
    status = RDP_MPI(PMPI_Bcast, &size, 1, MPI_UINT64_T, source, call->comm);
    if (!status && !rdp_output_extend(copy, size))
        status = REDOP_ERR_NO_MEMORY;
    status = agree(call, status);
    if (status)
        return status;
    if (team->rank == source && size > 0)
        memcpy(copy->bytes, value.bytes, size);
    for (size_t done = 0; done < size; done += PIECE_BYTES)
        if (RDP_MPI(PMPI_Bcast, copy->bytes + done, (int)rdp_min(size - done, PIECE_BYTES),
                    MPI_BYTE, source, call->comm))
            status = REDOP_ERR_MPI;
    return agree(call, status);
}

int rdp_merge_by_broadcasts(const rdp_team *team, const rdp_call *call, redop_output *result)
{
    const redop_op *op = call->op;
    rdp_bytes input = {call->send, (size_t)call->count};
    redop_output sum = {0}, operand = {0}, merged = {0};
    int own = op->keys.entry_size ? rdp_keys_check(rdp_collective_name(call->collective), &op->keys,
                                                   input.bytes, 0, input.size)
                                  : REDOP_SUCCESS;
    int status = share(team, call, 0, input, &sum, own);
    for (int source = 1; source < team->size && !status; source++) {
        status = share(team, call, source, input, &operand, own);
        if (status || team->rank != call->root)
            continue;
        own = rdp_op_merge(op, rdp_output_bytes(&sum), rdp_output_bytes(&operand), &merged);
        rdp_output_free(&sum);
        sum = merged;
        merged = (redop_output){0};
    }
    rdp_output_free(&operand);
    *result = (redop_output){0};
    if (!status && call->collective == RDP_ALLREDUCEV)
        status = share(team, call, call->root, rdp_output_bytes(&sum), result, own);
    else if (!status)
        status = agree(call, own);
    if (call->collective == RDP_REDUCEV && team->rank == call->root)
        *result = sum;
    else
        rdp_output_free(&sum);
    if (status)
        rdp_output_free(result);
    return status;
}
