/* Open MPI does not hold the op of a persistent reduction: after MPI_Op_free, MPI_Start calls
 * whichever op has its memory. Nothing tells of such a request but the call that makes it, so
 * redop stands in front of those calls, as a profiler would, and passes them on unchanged. */
#include "core/holds.h"

#ifdef OPEN_MPI

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

/* Open MPI 4 has only the MPIX name, and 5 only the MPI one. */
static void *find_next(_Atomic(void *) *found, const char *name, const char *other_name)
{
    void *next = *found;
    if (!next) {
        next = dlsym(RTLD_NEXT, name);
        next = next ? next : dlsym(RTLD_NEXT, other_name);
        *found = next;
    }
    return next;
}

static int unsupported(MPI_Comm comm)
{
    int code = PMPI_Comm_call_errhandler(comm, MPI_ERR_UNSUPPORTED_OPERATION);
    return code == MPI_SUCCESS ? MPI_ERR_UNSUPPORTED_OPERATION : code;
}

#define UNPACK(...) __VA_ARGS__

#define DEFINE(name, other_name, parameters, arguments)                                            \
    __attribute__((visibility("default"))) int name(const void *send, void *recv,                  \
                                                    UNPACK parameters, MPI_Comm comm,              \
                                                    MPI_Info info, MPI_Request *request)           \
    {                                                                                              \
        static _Atomic(void *) found;                                                              \
        void *symbol = find_next(&found, #name, #other_name);                                      \
        if (!symbol)                                                                               \
            return unsupported(comm);                                                              \
        __typeof__(name) *next;                                                                    \
        memcpy(&next, &symbol, sizeof symbol);                                                     \
        int code = next(send, recv, UNPACK arguments, comm, info, request);                        \
        if (code == MPI_SUCCESS)                                                                   \
            rdp_holds_add(*request, op);                                                           \
        return code;                                                                               \
    }

#define HOLDING(name, parameters, arguments)                                                       \
    DEFINE(MPI_##name, MPIX_##name, parameters, arguments)                                         \
    DEFINE(MPIX_##name, MPI_##name, parameters, arguments)

HOLDING(Reduce_init, (int count, MPI_Datatype type, MPI_Op op, int root), (count, type, op, root))
HOLDING(Allreduce_init, (int count, MPI_Datatype type, MPI_Op op), (count, type, op))
HOLDING(Reduce_scatter_init, (const int counts[], MPI_Datatype type, MPI_Op op), (counts, type, op))
HOLDING(Reduce_scatter_block_init, (int count, MPI_Datatype type, MPI_Op op), (count, type, op))
HOLDING(Scan_init, (int count, MPI_Datatype type, MPI_Op op), (count, type, op))
HOLDING(Exscan_init, (int count, MPI_Datatype type, MPI_Op op), (count, type, op))

#endif
