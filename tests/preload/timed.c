/* Rank 1 holds rank 0 up in reductions of known kinds and sizes, and for longer in other calls. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { DELAY_MICROSECONDS = 100000 };

static int rank;
static double in[4096], out[4096];

/* Rank 0's clock has started by the time that rank 1 begins to sleep, or very nearly. */
static void be_late(unsigned delays)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        usleep(delays * DELAY_MICROSECONDS);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait and MPI_Waitall */
static void complete(int way, MPI_Request *request)
{
    MPI_Request two[] = {MPI_REQUEST_NULL, *request};
    MPI_Status statuses[2];
    int done = way == 0 || way == 2, places[2];
    if (way == 0)
        MPI_Wait(request, statuses);
    if (way == 2)
        MPI_Waitall(2, two, statuses);
    while (!done && way == 1)
        MPI_Test(request, &done, statuses);
    while (!done && way == 3)
        MPI_Testall(2, two, &done, statuses);
    if (way == 4)
        MPI_Waitsome(2, two, &done, places, statuses);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    double began = MPI_Wtime();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(in, out, 8, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

    be_late(1);
    double blocking = -MPI_Wtime();
    MPI_Allreduce(in, out, 9, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    blocking += MPI_Wtime();

    MPI_Request request;
    double waiting = 0;
    for (int way = 0; way < 5; way++) {
        be_late(way % 2 == 0);
        waiting -= MPI_Wtime();
        MPI_Iallreduce(in, out, 4096, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
        complete(way, &request);
        waiting += MPI_Wtime();
    }

    /* This may get the handle that a reduction had. */
    be_late(4);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    if (rank == 0)
        printf("own clock: %f %f %f\n", blocking, waiting, MPI_Wtime() - began);
    return MPI_Finalize();
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
