#include "coll/arguments.h"
#include "coll/transport/insist.h"

#include <stdlib.h>

/* No address space is this large. */
#define MAX_BYTES ((MPI_Count)1 << 57)

int rdp_check_count(const char *caller, MPI_Count count, int blocks, MPI_Datatype type)
{
    if (count < 0)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: count is %lld", caller, (long long)count);
    if (count <= INT32_MAX)
        return REDOP_SUCCESS;
    MPI_Count lower_bound, extent = 1;
    MPI_Type_get_extent_x(type, &lower_bound, &extent);
    extent = extent < 0 ? -extent : extent;
    if (count > MAX_BYTES / blocks / (extent ? extent : 1))
        return RDP_FAIL(REDOP_ERR_LIMIT, "%s: a count of %lld is more than memory can hold", caller,
                        (long long)count);
    return REDOP_SUCCESS;
}

int rdp_check_buffer(const char *caller, const char *name, const void *buffer, MPI_Datatype type)
{
    if (buffer == MPI_IN_PLACE)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: %s cannot be MPI_IN_PLACE on this rank", caller, name);
    rdp_layout layout;
    if (!buffer && (rdp_layout_of(type, &layout) || (layout.first < 4096 && layout.size > 0)))
        return RDP_FAIL(REDOP_ERR_ARG, "%s: %s is NULL", caller, name);
    return REDOP_SUCCESS;
}

static bool overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
    return (uintptr_t)a - (uintptr_t)b < b_bytes || (uintptr_t)b - (uintptr_t)a < a_bytes;
}

static int check_buffers(const char *caller, const rdp_checked_call *checked, const rdp_team *team)
{
    const rdp_call *call = &checked->call;
    bool has_result = rdp_call_has_result(call, team->rank, team->inter);
    bool has_input = rdp_call_has_input(call, team->inter);
    bool in_place = call->send == MPI_IN_PLACE && !team->inter &&
                    (has_result || call->collective != RDP_REDUCE);
    int status = REDOP_SUCCESS;
    if (has_input && !in_place)
        status = rdp_check_buffer(caller, "send", call->send, call->type);
    if ((has_result || in_place) && !status)
        status = rdp_check_buffer(caller, "recv", call->recv, call->type);
    if (status || !has_input || !has_result || in_place || !call->send)
        return status;
    rdp_shape shape = {
        .collective = call->collective, .count = (size_t)call->count, .starts = checked->starts};
    size_t size = checked->element.form == RDP_DENSE ? checked->element.size : 0;
    size_t outputs = shape.starts ? rdp_block_count(&shape, team->rank) : shape.count;
    if (call->send == call->recv ||
        overlap(call->send, rdp_input_count(&shape, team->size) * size, call->recv, outputs * size))
        return RDP_FAIL(REDOP_ERR_ARG, "%s: send and recv overlap: pass MPI_IN_PLACE as send",
                        caller);
    return REDOP_SUCCESS;
}

int rdp_check_root(const char *caller, const rdp_call *call, int size, bool inter)
{
    if (call->collective != RDP_REDUCE && call->collective != RDP_REDUCEV)
        return REDOP_SUCCESS;
    if (inter && (call->root == MPI_ROOT || call->root == MPI_PROC_NULL))
        return REDOP_SUCCESS;
    if (inter && RDP_MPI_INSIST(MPI_Comm_remote_size, call->comm, &size))
        return REDOP_ERR_MPI;
    if (call->root < 0 || call->root >= size)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: root is %d, but the ranks are 0 to %d", caller,
                        call->root, size - 1);
    return REDOP_SUCCESS;
}

int rdp_sum_counts(const char *caller, rdp_checked_call *checked, int ranks)
{
    rdp_call *call = &checked->call;
    if (!call->counts)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: counts is NULL", caller);
    size_t *starts = checked->starts = malloc(((size_t)ranks + 1) * sizeof *starts);
    if (!starts)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "%s: no memory for the ranks' counts", caller);
    starts[0] = 0;
    call->count = 0;
    for (int rank = 0; rank < ranks; rank++) {
        MPI_Count count = call->counts[rank];
        if (count < 0)
            return RDP_FAIL(REDOP_ERR_ARG, "%s: counts[%d] is %lld", caller, rank,
                            (long long)count);
        starts[rank + 1] = rdp_min(starts[rank] + (size_t)count, (size_t)MAX_BYTES + 1);
        call->count = count > call->count ? count : call->count;
    }
    return rdp_check_count(caller, (MPI_Count)starts[ranks], 1, call->type);
}

__attribute__((flatten)) int rdp_call_check(const char *caller, rdp_checked_call *checked,
                                            const rdp_team *team)
{
    const rdp_call *call = &checked->call;
    checked->element.map = NULL;
    checked->starts = NULL;
    if (!call->op)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: op is NULL", caller);
    if (call->op->ended)
        return rdp_op_refuse_ended(caller);
    if (team->inter && rdp_scans(call->collective))
        return RDP_FAIL(REDOP_ERR_ARG, "%s: MPI defines no scan on an intercommunicator", caller);
    int status = rdp_element_of(caller, call->op, call->type, &checked->element);
    if (!status)
        status = call->collective == RDP_REDUCE_SCATTER
                     ? rdp_sum_counts(caller, checked, team->size)
                     : rdp_check_count(caller, call->count,
                                       rdp_scatters(call->collective) ? team->size : 1, call->type);
    if (!status)
        status = rdp_check_root(caller, call, team->size, team->inter);
    if (!status && call->count > 0)
        status = check_buffers(caller, checked, team);
    return status;
}
