#include "watcher.h"

#include <dlfcn.h>

static _Thread_local struct {
    const void *send, *recv;
    MPI_Comm comm;
    bool came;
} watch;

void watch_for(const void *send, const void *recv, MPI_Comm comm)
{
    watch.send = send;
    watch.recv = recv;
    watch.comm = comm;
    watch.came = false;
}

bool watched_call_came(void)
{
    return watch.came;
}

/* RTLD_NEXT goes by the return address, so this must not be a tail call. */
void *mpi_own(const char *name)
{
    void *volatile function = dlsym(RTLD_NEXT, name);
    return function;
}

/* redop's own set-up reduces too, but never with the program's buffers. */
#define CALL_NEXT(name, ...)                                                                       \
    static _Thread_local __typeof__(name) *next;                                                   \
    if (!next)                                                                                     \
        *(void **)&next = mpi_own(#name);                                                          \
    watch.came = watch.came || (send == watch.send && recv == watch.recv && comm == watch.comm);   \
    return next(send, recv, count, type, op, __VA_ARGS__)

int PMPI_Reduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, int root,
                MPI_Comm comm)
{
    CALL_NEXT(PMPI_Reduce, root, comm);
}

int PMPI_Allreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm)
{
    CALL_NEXT(PMPI_Allreduce, comm);
}

int PMPI_Reduce_scatter_block(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op,
                              MPI_Comm comm)
{
    CALL_NEXT(PMPI_Reduce_scatter_block, comm);
}

#define WATCH(name, count_parameter)                                                               \
    int name(const void *send, void *recv, count_parameter, MPI_Datatype type, MPI_Op op,          \
             MPI_Comm comm)                                                                        \
    {                                                                                              \
        CALL_NEXT(name, comm);                                                                     \
    }

WATCH(PMPI_Scan, int count)
WATCH(PMPI_Exscan, int count)
WATCH(PMPI_Reduce_scatter, const int count[])

int PMPI_Ireduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, int root,
                 MPI_Comm comm, MPI_Request *request)
{
    CALL_NEXT(PMPI_Ireduce, root, comm, request);
}

int PMPI_Iallreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op,
                    MPI_Comm comm, MPI_Request *request)
{
    CALL_NEXT(PMPI_Iallreduce, comm, request);
}
