/* A PMPI profiler, which counts allreduces. */
#include <mpi.h>
#include <stdio.h>

static int calls;

int MPI_Allreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm)
{
    calls++;
    return PMPI_Allreduce(send, recv, count, type, op, comm);
}

int MPI_Finalize(void)
{
    int result = PMPI_Finalize();
    printf("profiler: %d allreduces\n", calls);
    return result;
}
