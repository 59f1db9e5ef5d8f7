/* Sends one reduction down redop's path or the MPI's. The commonest choices are made inline, since
 * the smallest reductions take little longer than a few function calls. */
#ifndef RDP_ROUTE_H
#define RDP_ROUTE_H

#include "preload/policy.h"
#include "preload/report.h"

/* Counts a small call on a young communicator. False if the call needs a closer look, as one with a
 * user's op does: only its bytes are the same on all ranks. */
static inline bool rdp_count_small_call(rdp_record *record, MPI_Count count, MPI_Op op)
{
    if (record->credit + RDP_CREDIT_PER_CALL >= RDP_CREDIT_NEEDED || count <= 0 ||
        count >= RDP_WEIGHED_COUNT || (op != MPI_SUM && !rdp_is_builtin(op)))
        return false;
    record->credit += RDP_CREDIT_PER_CALL;
    return true;
}

/* In both of these, record is NULL if it was not in the cache. */
static inline bool rdp_passes_at_once(rdp_record *record, MPI_Count count, MPI_Op op)
{
    return record && !rdp_reporting && (record->refused || rdp_count_small_call(record, count, op));
}

/* Returns an MPI code. */
int rdp_steer(rdp_reduction *call, rdp_record *record);

#endif
