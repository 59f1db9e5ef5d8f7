/* The core's side of the C names. Frees and MPI_Finalize go on to the next library that has them,
 * so a profiler behind the shim still writes its results. */
#include "preload/entries.h"
#include "preload/report.h"
#include "preload/route.h"

_Atomic(rdp_function *) rdp_next[RDP_ENTRY_COUNT];

#define DEFINE_REDUCTIONS(suffix, count_type, large)                                               \
    static int reduce##suffix(const void *send, void *recv, count_type count, MPI_Datatype type,   \
                              MPI_Op op, int root, MPI_Comm comm)                                  \
    {                                                                                              \
        return rdp_steer((rdp_call){RDP_REDUCE, root, send, recv, count, type, NULL, comm}, op,    \
                         large);                                                                   \
    }                                                                                              \
    static int allreduce##suffix(const void *send, void *recv, count_type count,                   \
                                 MPI_Datatype type, MPI_Op op, MPI_Comm comm)                      \
    {                                                                                              \
        return rdp_steer((rdp_call){RDP_ALLREDUCE, 0, send, recv, count, type, NULL, comm}, op,    \
                         large);                                                                   \
    }                                                                                              \
    static int scatter##suffix(const void *send, void *recv, count_type count, MPI_Datatype type,  \
                               MPI_Op op, MPI_Comm comm)                                           \
    {                                                                                              \
        return rdp_steer(                                                                          \
            (rdp_call){RDP_REDUCE_SCATTER_BLOCK, 0, send, recv, count, type, NULL, comm}, op,      \
            large);                                                                                \
    }

DEFINE_REDUCTIONS(, int, false)
#if MPI_VERSION >= 4
DEFINE_REDUCTIONS(_large, MPI_Count, true)
#endif

static int end_communicator(rdp_entry entry, MPI_Comm *comm)
{
    rdp_ending ending;
    rdp_ending_begin(&ending, comm ? *comm : MPI_COMM_NULL);
    int result = ((int (*)(MPI_Comm *))rdp_next[entry])(comm);
    rdp_ending_finish(&ending);
    return result;
}

static int comm_free(MPI_Comm *comm)
{
    return end_communicator(RDP_C_FREE, comm);
}

static int comm_disconnect(MPI_Comm *comm)
{
    return end_communicator(RDP_C_DISCONNECT, comm);
}

void rdp_before_finalize(void)
{
    rdp_report_prepare();
    rdp_communicators_close();
}

void rdp_after_finalize(void)
{
    rdp_report_print();
}

static int finalize(void)
{
    rdp_before_finalize();
    int result = ((int (*)(void))rdp_next[RDP_C_FINALIZE])();
    rdp_after_finalize();
    return result;
}

rdp_function *rdp_preload_bind(rdp_entry entry, rdp_function *next, void *scope)
{
    static rdp_function *const entries[RDP_ENTRY_COUNT] = {
        [RDP_C_REDUCE] = (rdp_function *)reduce,
        [RDP_C_ALLREDUCE] = (rdp_function *)allreduce,
        [RDP_C_SCATTER] = (rdp_function *)scatter,
#if MPI_VERSION >= 4
        [RDP_C_LARGE_REDUCE] = (rdp_function *)reduce_large,
        [RDP_C_LARGE_ALLREDUCE] = (rdp_function *)allreduce_large,
        [RDP_C_LARGE_SCATTER] = (rdp_function *)scatter_large,
#endif
        [RDP_C_FREE] = (rdp_function *)comm_free,
        [RDP_C_DISCONNECT] = (rdp_function *)comm_disconnect,
        [RDP_C_FINALIZE] = (rdp_function *)finalize,
    };
    rdp_report_start();
    rdp_next[entry] = next;
    rdp_function *own = entries[entry] ? entries[entry] : rdp_fortran_entry(entry, scope);
    return own ? own : next;
}
