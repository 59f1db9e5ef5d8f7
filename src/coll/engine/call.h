/* One reduction's arguments, as the program passed them. */
#ifndef RDP_CALL_H
#define RDP_CALL_H

#include "coll/plan/shape.h"
#include "core/op.h"

typedef struct rdp_call {
    rdp_collective collective;
    int root; /* 0 where there is none */
    const void *send;
    void *recv;
    MPI_Count count; /* in an uneven scatter, the longest of counts */
    MPI_Datatype type;
    const redop_op *op;
    MPI_Comm comm;
    const MPI_Count *counts; /* NULL but in an uneven scatter */
} rdp_call;

static inline const char *rdp_collective_name(rdp_collective collective)
{
    static const char *const names[] = {
        "redop_reduce",         "redop_allreduce", "redop_reduce_scatter_block",
        "redop_reduce_scatter", "redop_scan",      "redop_exscan",
        "redop_reducev",        "redop_allreducev"};
    return names[collective];
}

static inline bool rdp_call_has_input(const rdp_call *call, bool inter)
{
    return !inter || call->collective != RDP_REDUCE || call->root >= 0;
}

static inline bool rdp_call_has_result(const rdp_call *call, int rank, bool inter)
{
    if (call->collective == RDP_REDUCE)
        return call->root == (inter ? MPI_ROOT : rank);
    return call->counts ? call->counts[rank] > 0 : call->collective != RDP_EXSCAN || rank > 0;
}

#endif
