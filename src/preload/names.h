/* The functions that the layer stands in front of, each by its MPI_ and its PMPI_ name. Every
 * language's bindings and every profiler end in one of the two. The shim and the core are both made
 * from these tables, so they name no MPI type. */
#ifndef RDP_NAMES_H
#define RDP_NAMES_H

/* X(name, parameters, whether the count is an int or an MPI_Count, collective) */
#define RDP_REDUCTIONS_WITH(X, suffix, width)                                                      \
    X(Reduce##suffix, ROOTED, width, RDP_REDUCE)                                                   \
    X(Allreduce##suffix, ROOTLESS, width, RDP_ALLREDUCE)                                           \
    X(Reduce_scatter_block##suffix, ROOTLESS, width, RDP_REDUCE_SCATTER_BLOCK)

#ifdef WITH_LARGE_COUNTS
#define RDP_REDUCTIONS(X) RDP_REDUCTIONS_WITH(X, , INT) RDP_REDUCTIONS_WITH(X, _c, LARGE)
#else
#define RDP_REDUCTIONS(X) RDP_REDUCTIONS_WITH(X, , INT)
#endif

/* X(name, number of parameters, the core's function). That function gets one more argument, the
 * function that the program would have called. It may be entered again from there. */
#define RDP_WRAPPED(X)                                                                             \
    X(Comm_free, 1, rdp_end_communicator)                                                          \
    X(Comm_disconnect, 1, rdp_end_communicator)                                                    \
    X(Op_free, 1, rdp_free_op)                                                                     \
    X(Type_free, 1, rdp_free_type)                                                                 \
    X(Finalize, 0, rdp_finalize)

#define RDP_ENTRY_OF(name, ...) RDP_ENTRY_##name,
typedef enum rdp_entry {
    RDP_REDUCTIONS(RDP_ENTRY_OF) RDP_WRAPPED(RDP_ENTRY_OF) RDP_ENTRY_NOTE_OP,
    RDP_ENTRY_COUNT
} rdp_entry;

#endif
