/* MPI's Fortran handles as C's. */
#ifndef RDP_FORTRAN_HANDLES_H
#define RDP_FORTRAN_HANDLES_H

#include <redop.h>
#include <stdbool.h>

/* Open MPI aborts if a handle is converted while it is not running. */
static inline bool mpi_running(void)
{
    int initialized, finalized;
    if (MPI_Initialized(&initialized) == MPI_SUCCESS && initialized &&
        MPI_Finalized(&finalized) == MPI_SUCCESS && !finalized)
        return true;
    /* Those two know nothing of sessions, and redop does. */
    redop_op *trial = NULL;
    bool runs = redop_wrap(MPI_SUM, &trial) == REDOP_SUCCESS;
    redop_free(&trial);
    return runs;
}

/* Open MPI converts a handle that names nothing to a null pointer. */
#define TO_C(convert, null, handle, running) ((running) && convert(handle) ? convert(handle) : null)

static inline MPI_Comm comm_to_c(MPI_Fint comm)
{
    return TO_C(MPI_Comm_f2c, MPI_COMM_NULL, comm, mpi_running());
}

#endif
