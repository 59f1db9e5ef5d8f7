#include "coll/compare.h"
#include "coll/team/agree.h"
#include "core/op_index.h"
#include "devices/builtin.h"
#include "devices/layout.h"

#include <inttypes.h>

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
        hash = rdp_op_is_builtin(op->mpi_op) ? (uint64_t)rdp_op_index(op->mpi_op) : 0;
    else if (op->merge)
        hash = (op->keys.entry_size + (op->keys.bias != 0)) << 1 | op->is_pure;
    return (int64_t)(hash << 1 | op->commutes);
}

int rdp_check_ranks(const rdp_call *call, const rdp_team *team, int status)
{
    enum { COLLECTIVE, COUNT, TYPE_SIZE, EXTENT, ROOT, OP, VALUE_COUNT };
    static const char *const names[] = {"the collective",        "count", "the datatype's size",
                                        "the datatype's extent", "root",  "the op"};
    bool inter = team->inter;
    int64_t values[VALUE_COUNT] = {[COLLECTIVE] = call->collective};
    /* The groups of an intercommunicator pass different roots, and to a scatter different counts.
     */
    bool takes_part = !inter || call->collective != RDP_REDUCE || call->root != MPI_PROC_NULL;
    if (!status && takes_part) {
        rdp_layout layout = {0};
        status = rdp_layout_of(call->type, &layout);
        values[COUNT] = inter && rdp_scatters(call->collective) ? 0 : call->count;
        values[TYPE_SIZE] = layout.size;
        values[EXTENT] = layout.extent;
        values[ROOT] = inter ? 0 : call->root;
        values[OP] = fingerprint(call->op);
    }
    rdp_verdict verdict =
        rdp_compare_ranks(call->comm, status, takes_part ? values : NULL, VALUE_COUNT);
    const char *caller = rdp_collective_name(call->collective);
    if (status || verdict.is_unknown)
        return status ? status : verdict.status;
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
