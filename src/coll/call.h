/* One reduction on one rank, from its arguments to its outcome. */
#ifndef RDP_CALL_H
#define RDP_CALL_H

#include "core/op.h"

typedef enum rdp_collective {
    RDP_REDUCE,
    RDP_ALLREDUCE,
    RDP_REDUCE_SCATTER_BLOCK,
} rdp_collective;

/* The arguments as the program passed them. root is 0 where there is none. */
typedef struct rdp_call {
    rdp_collective collective;
    int root;
    const void *send;
    void *recv;
    MPI_Count count;
    MPI_Datatype type;
    const redop_op *op;
    MPI_Comm comm;
} rdp_call;

static inline const char *rdp_collective_name(rdp_collective collective)
{
    return collective == RDP_REDUCE      ? "redop_reduce"
           : collective == RDP_ALLREDUCE ? "redop_allreduce"
                                         : "redop_reduce_scatter_block";
}

#endif
