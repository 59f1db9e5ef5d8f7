/* The public reductions for merge ops. */
#include "coll/entry.h"
#include "coll/merge/merge.h"

/* A result is not left holding more than its own size again, and this much. */
enum { SLACK_BYTES = 4096 };

static int check(const char *caller, const rdp_call *call, const rdp_team *team, bool has_pointers)
{
    if (!call->op)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: op is NULL", caller);
    if (call->op->ended)
        return rdp_op_refuse_ended(caller);
    if (!call->op->merge)
        return RDP_FAIL(REDOP_ERR_ARG,
                        "%s: the op is for elements of a fixed size: use redop_%sreduce, or an op "
                        "from redop_create_merge",
                        caller, call->collective == RDP_REDUCEV ? "" : "all");
    if (team->inter)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: comm is an intercommunicator", caller);
    int status = rdp_check_count(caller, call->count, 1, MPI_BYTE);
    if (!status)
        status = rdp_check_root(caller, call, team->size, false);
    if (!status && (call->count > 0 || call->send == MPI_IN_PLACE))
        status = rdp_check_buffer(caller, "send", call->send, MPI_BYTE);
    if (!status && !has_pointers && rdp_merge_has_result(call, team->rank))
        return RDP_FAIL(REDOP_ERR_ARG, "%s: result or result_size is NULL", caller);
    return status;
}

static int hand_over(redop_output *merged, bool has_result, void **result, size_t *result_size)
{
    if (has_result && !rdp_output_extend(merged, 0))
        return REDOP_ERR_NO_MEMORY;
    char *tighter = result && merged->capacity > 2 * merged->size + SLACK_BYTES
                        ? realloc(merged->bytes, rdp_max(merged->size, sizeof(max_align_t)))
                        : NULL;
    if (result)
        *result = tighter ? tighter : merged->bytes;
    if (result_size)
        *result_size = merged->size;
    return REDOP_SUCCESS;
}

static int reduce(rdp_collective collective, const void *send, size_t size, void **result,
                  size_t *result_size, const redop_op *op, int root, MPI_Comm comm)
{
    const char *caller = rdp_collective_name(collective);
    rdp_call call = {collective, root, send, NULL, (MPI_Count)rdp_min(size, INT64_MAX),
                     MPI_BYTE,   op,   comm, NULL};
    rdp_team *team;
    int status = rdp_enter_to_wait(caller, comm, &team);
    if (status)
        return status;
    rdp_call common = call;
    common.count = 0;
    status = rdp_join(team, &common, check(caller, &call, team, result && result_size));
    if (status)
        return status;
    redop_output merged;
    status = team->state == RDP_TEAM_READY ? rdp_merge(team, &call, &merged)
                                           : rdp_merge_by_broadcasts(team, &call, &merged);
    return status
               ? status
               : hand_over(&merged, rdp_merge_has_result(&call, team->rank), result, result_size);
}

int redop_reducev(const void *send, size_t size, void **result, size_t *result_size, redop_op *op,
                  int root, MPI_Comm comm)
{
    return reduce(RDP_REDUCEV, send, size, result, result_size, op, root, comm);
}

int redop_allreducev(const void *send, size_t size, void **result, size_t *result_size,
                     redop_op *op, MPI_Comm comm)
{
    return reduce(RDP_ALLREDUCEV, send, size, result, result_size, op, 0, comm);
}
