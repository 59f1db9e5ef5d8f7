#include "spy.h"

#include <dlfcn.h>
#include <stdlib.h>

static _Thread_local reduction watched;
static _Thread_local bool passed;

/* redop's own set-up reduces too, but never with the program's buffers. */
static void note(const void *send, const void *recv, MPI_Comm comm)
{
    passed = passed || (send == watched.send && recv == watched.recv && comm == watched.comm);
}

#define CALL_NEXT(name, ...)                                                                       \
    static _Thread_local __typeof__(name) *next;                                                   \
    if (!next)                                                                                     \
        *(void **)&next = dlsym(RTLD_NEXT, #name);                                                 \
    note(send, recv, comm);                                                                        \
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

static int class_of(int code)
{
    int class = MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        MPI_Error_class(code, &class);
    return class;
}

#define CALL(prefix, c)                                                                            \
    class_of(c.collective == REDUCE                                                                \
                 ? prefix##Reduce(c.send, c.recv, c.count, c.type, c.op, c.root, c.comm)           \
                 : (c.collective == ALLREDUCE ? prefix##Allreduce : prefix##Reduce_scatter_block)( \
                       c.send, c.recv, c.count, c.type, c.op, c.comm))

int call_seen(reduction call)
{
    watched = call;
    passed = false;
    return CALL(MPI_, call);
}

int call_unseen(reduction call)
{
    bool before = passed;
    int class = CALL(PMPI_, call);
    passed = before;
    return class;
}

bool went_to_mpi(void)
{
    return passed;
}

bool sum_is_fast(MPI_Comm comm, int count)
{
    int rank, size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    double *data = calloc((size_t)count, sizeof *data);
    if (!data)
        abort();
    data[0] = data[count - 1] = rank + 1;
    int class =
        call_seen((reduction){ALLREDUCE, MPI_IN_PLACE, data, count, MPI_DOUBLE, MPI_SUM, 0, comm});
    EXPECT(class == MPI_SUCCESS && 2 * data[0] == size * (size + 1) && data[count - 1] == data[0],
           "class %d, and a sum of %g", class, data[0]);
    free(data);
    return !went_to_mpi();
}

MPI_Comm earned_communicator(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    EXPECT(sum_is_fast(comm, DOUBLES_TO_EARN), "the communicator did not earn its context");
    return comm;
}
