/* One reduction of the program's, and the parameter lists that it may arrive in. */
#ifndef RDP_REDUCTION_H
#define RDP_REDUCTION_H

#include "coll/engine/call.h"
#include "preload/names.h"

typedef struct rdp_reduction {
    rdp_collective collective;
    int root; /* 0 where there is none */
    const void *send;
    void *recv;
    MPI_Count count;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Comm comm;
    /* The MPI's own function of the name that the program called. */
    int (*pass)(const struct rdp_reduction *call);
} rdp_reduction;

#define RDP_SLOT_OF(name, ...) RDP_TAKEN_##name,
enum { RDP_REDUCTIONS_WITH(RDP_SLOT_OF, , INT) RDP_TAKEN_COUNT };

typedef int rdp_count_INT;
typedef MPI_Count rdp_count_LARGE;

/* For each list: its declaration, its arguments with a prefix, and its root. */
#define RDP_ROOTLESS(width)                                                                        \
    (const void *send, void *recv, rdp_count_##width count, MPI_Datatype type, MPI_Op op,          \
     MPI_Comm comm)
#define RDP_ROOTLESS_ARGUMENTS(width, of)                                                          \
    (of send, of recv, (rdp_count_##width)of count, of type, of op, of comm)
#define RDP_ROOTLESS_ROOT 0

#define RDP_ROOTED(width)                                                                          \
    (const void *send, void *recv, rdp_count_##width count, MPI_Datatype type, MPI_Op op,          \
     int root, MPI_Comm comm)
#define RDP_ROOTED_ARGUMENTS(width, of)                                                            \
    (of send, of recv, (rdp_count_##width)of count, of type, of op, of root, of comm)
#define RDP_ROOTED_ROOT root

/* MPICH's null handles are not 0, and Open MPI's f2c functions give 0 for a bad one. */
#define RDP_IS_NULL(handle, null) (!(handle) || (handle) == (null))

static inline size_t rdp_input_blocks(const rdp_reduction *call, int ranks)
{
    return call->collective == RDP_REDUCE_SCATTER_BLOCK ? (size_t)ranks : 1;
}

static inline bool rdp_gives_result(const rdp_reduction *call, int rank)
{
    return call->collective != RDP_REDUCE || call->root == rank;
}

static inline int rdp_raise_on(MPI_Comm comm, int code)
{
    PMPI_Comm_call_errhandler(comm, code);
    return code;
}

#endif
