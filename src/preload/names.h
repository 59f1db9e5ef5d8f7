/* The functions that the layer stands in front of, each by its MPI_ and its PMPI_ name. The shim
 * and the core are both made from these tables, so they name no MPI type. */
#ifndef RDP_NAMES_H
#define RDP_NAMES_H

#ifdef WITH_LARGE_COUNTS
#define RDP_IN_EACH_WIDTH(TABLE, X) TABLE(X, , INT) TABLE(X, _c, LARGE)
#else
#define RDP_IN_EACH_WIDTH(TABLE, X) TABLE(X, , INT)
#endif

/* X(name, parameters, whether a count is an int or an MPI_Count, collective, mode) */
#define RDP_TAKEN_WITH(X, suffix, width)                                                           \
    X(Reduce##suffix, ROOTED, width, RDP_REDUCE, BLOCKING)                                         \
    X(Allreduce##suffix, ROOTLESS, width, RDP_ALLREDUCE, BLOCKING)                                 \
    X(Reduce_scatter_block##suffix, ROOTLESS, width, RDP_REDUCE_SCATTER_BLOCK, BLOCKING)           \
    X(Reduce_scatter##suffix, UNEVEN, width, RDP_REDUCE_SCATTER, BLOCKING)                         \
    X(Scan##suffix, ROOTLESS, width, RDP_SCAN, BLOCKING)                                           \
    X(Exscan##suffix, ROOTLESS, width, RDP_EXSCAN, BLOCKING)                                       \
    X(Ireduce##suffix, ROOTED, width, RDP_REDUCE, NONBLOCKING)                                     \
    X(Iallreduce##suffix, ROOTLESS, width, RDP_ALLREDUCE, NONBLOCKING)

/* These two tables' reductions are only counted. */
#define RDP_COUNTED_WITH(X, suffix, width)                                                         \
    X(Ireduce_scatter_block##suffix, ROOTLESS, width, RDP_REDUCE_SCATTER_BLOCK, NONBLOCKING)       \
    X(Ireduce_scatter##suffix, UNEVEN, width, RDP_REDUCE_SCATTER, NONBLOCKING)                     \
    X(Iscan##suffix, ROOTLESS, width, RDP_SCAN, NONBLOCKING)                                       \
    X(Iexscan##suffix, ROOTLESS, width, RDP_EXSCAN, NONBLOCKING)

#define RDP_PERSISTENT_WITH(X, suffix, width)                                                      \
    X(Reduce_init##suffix, ROOTED, width, RDP_REDUCE, PERSISTENT)                                  \
    X(Allreduce_init##suffix, ROOTLESS, width, RDP_ALLREDUCE, PERSISTENT)                          \
    X(Reduce_scatter_block_init##suffix, ROOTLESS, width, RDP_REDUCE_SCATTER_BLOCK, PERSISTENT)    \
    X(Reduce_scatter_init##suffix, UNEVEN, width, RDP_REDUCE_SCATTER, PERSISTENT)                  \
    X(Scan_init##suffix, ROOTLESS, width, RDP_SCAN, PERSISTENT)                                    \
    X(Exscan_init##suffix, ROOTLESS, width, RDP_EXSCAN, PERSISTENT)

#define RDP_TAKEN(X) RDP_IN_EACH_WIDTH(RDP_TAKEN_WITH, X)
#define RDP_COUNTED(X) RDP_IN_EACH_WIDTH(RDP_COUNTED_WITH, X)
#define RDP_PERSISTENTS(X) RDP_IN_EACH_WIDTH(RDP_PERSISTENT_WITH, X)

/* X(name, number of parameters, the core's function). That function gets one more argument, the
 * function that the program would have called. The layer must see these whoever calls them, so it
 * may be entered again from there. */
#define RDP_ENDINGS(X)                                                                             \
    X(Comm_free, 1, rdp_end_communicator)                                                          \
    X(Comm_disconnect, 1, rdp_end_communicator)                                                    \
    X(Op_free, 1, rdp_free_op)                                                                     \
    X(Type_free, 1, rdp_free_type)                                                                 \
    X(Free_mem, 1, rdp_free_mem)                                                                   \
    X(Finalize, 0, rdp_finalize)                                                                   \
    RDP_SESSIONS(X)

#ifdef WITH_SESSIONS
#define RDP_SESSIONS(X) X(Session_init, 3, rdp_open_session) X(Session_finalize, 1, rdp_end_session)
#else
#define RDP_SESSIONS(X)
#endif

/* In the same form, but their PMPI_ names go round the layer as a reduction's do. */
#define RDP_ALLOCATIONS(X) X(Alloc_mem, 3, rdp_alloc_mem)
#define RDP_STARTS(X)                                                                              \
    X(Start, 1, rdp_count_start)                                                                   \
    X(Startall, 2, rdp_count_starts)                                                               \
    X(Request_free, 1, rdp_forget_request)
#define RDP_WAITS(X)                                                                               \
    X(Wait, 2, rdp_time_wait)                                                                      \
    X(Test, 3, rdp_time_test)                                                                      \
    X(Waitall, 3, rdp_time_many_3)                                                                 \
    X(Waitany, 4, rdp_time_many_4)                                                                 \
    X(Testall, 4, rdp_time_many_4)                                                                 \
    X(Waitsome, 5, rdp_time_many_5)                                                                \
    X(Testany, 5, rdp_time_many_5)                                                                 \
    X(Testsome, 5, rdp_time_many_5)

#define RDP_ENTRY_OF(name, ...) RDP_ENTRY_##name,
typedef enum rdp_entry {
    RDP_ENTRY_NOTE_OP,
    RDP_TAKEN(RDP_ENTRY_OF) RDP_ENDINGS(RDP_ENTRY_OF) RDP_ALLOCATIONS(RDP_ENTRY_OF)
    /* Only the report needs those that follow. */
    RDP_ENTRY_REPORT,
    RDP_COUNTED(RDP_ENTRY_OF) RDP_PERSISTENTS(RDP_ENTRY_OF) RDP_STARTS(RDP_ENTRY_OF)
        RDP_WAITS(RDP_ENTRY_OF) RDP_ENTRY_COUNT
} rdp_entry;

#endif
