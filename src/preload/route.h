/* Sends one reduction down redop's path or the MPI's. The commonest choices are made inline, since
 * the smallest reductions take little longer than a few function calls. */
#ifndef RDP_ROUTE_H
#define RDP_ROUTE_H

#include "preload/policy.h"
#include "preload/report.h"

/* large: the call came by one of MPI 4's _c names. */
static inline int rdp_pass(const rdp_call *call, MPI_Op op, bool large)
{
#define PASS(suffix, count)                                                                        \
    (call->collective == RDP_REDUCE                                                                \
         ? PMPI_Reduce##suffix(call->send, call->recv, count, call->type, op, call->root,          \
                               call->comm)                                                         \
         : (call->collective == RDP_ALLREDUCE ? PMPI_Allreduce##suffix                             \
                                              : PMPI_Reduce_scatter_block##suffix)(                \
               call->send, call->recv, count, call->type, op, call->comm))
#if MPI_VERSION >= 4
    if (large)
        return PASS(_c, call->count);
#endif
    (void)large;
    return PASS(, (int)call->count);
#undef PASS
}

/* Counts a small call on a young communicator. False if the call needs a closer look. */
static inline bool rdp_count_small_call(rdp_record *record, MPI_Count count)
{
    if (count <= 0 || count >= RDP_WEIGHED_COUNT ||
        record->credit + RDP_CREDIT_PER_CALL >= RDP_CREDIT_NEEDED)
        return false;
    record->credit += RDP_CREDIT_PER_CALL;
    return true;
}

/* record is NULL if it was not in the cache. */
int rdp_steer_fully(rdp_call *call, MPI_Op op, bool large, rdp_record *record);

/* Returns an MPI code. call.op is not read. */
static inline __attribute__((always_inline)) int rdp_steer(rdp_call call, MPI_Op op, bool large)
{
    rdp_record *record = rdp_record_recall(call.comm);
    if (record && !rdp_reporting && (record->refused || rdp_count_small_call(record, call.count)))
        return rdp_pass(&call, op, large);
    rdp_call escaping = call;
    return rdp_steer_fully(&escaping, op, large, record);
}

#endif
