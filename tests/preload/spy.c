#include "spy.h"

#include <stdlib.h>

static int class_of(int code)
{
    int class = MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        MPI_Error_class(code, &class);
    return class;
}

static int call_by(reduction c, __typeof__(MPI_Reduce) *reduce, __typeof__(MPI_Allreduce) *all,
                   __typeof__(MPI_Allreduce) *scatter)
{
    if (c.collective == REDUCE)
        return class_of(reduce(c.send, c.recv, c.count, c.type, c.op, c.root, c.comm));
    return class_of(
        (c.collective == ALLREDUCE ? all : scatter)(c.send, c.recv, c.count, c.type, c.op, c.comm));
}

int call_seen(reduction call)
{
    watch_for(call.send, call.recv, call.comm);
    return call_by(call, MPI_Reduce, MPI_Allreduce, MPI_Reduce_scatter_block);
}

int call_unseen(reduction call)
{
    watch_for(call.send, call.recv, call.comm);
    return call_by(call, PMPI_Reduce, PMPI_Allreduce, PMPI_Reduce_scatter_block);
}

bool went_to_mpi(void)
{
    return watched_call_came();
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
    EXPECT(sum_is_fast(comm, DOUBLES_TO_EARN), "the communicator did not earn its team");
    return comm;
}
