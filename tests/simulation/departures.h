/* Forced into every file that is compiled for SimGrid 3.32, where it departs from MPI. */
#ifndef DEPARTURES_H
#define DEPARTURES_H

#include <mpi.h>
#include <sched.h>

/* All ranks are one thread, which would only give way to other programs. */
#define sched_yield() ((void)0)

/* A new communicator has no error handler to replace. */
#define MPI_Comm_set_errhandler(comm, handler) MPI_SUCCESS
#define MPI_Errhandler_free(handler) MPI_SUCCESS

/* Its macro takes the comma in a compound literal for another argument. */
#undef nanosleep
#define nanosleep smpi_nanosleep

/* Its messages move by themselves, and its generalized requests cannot be polled. */
#define PMPI_Grequest_start(query, release, cancel, state, request) MPI_ERR_OTHER

/* SimGrid's own loses the statuses of some requests when it reports false. Simulated time passes
 * only when a rank sleeps, so a look that finds nothing does. */
int simulated_testall(int count, MPI_Request *requests, int *done, MPI_Status *statuses);
#define MPI_Testall simulated_testall

#endif
