/* MPI_Reduce_local, wherever MPI runs. */
#ifndef RDP_REDUCE_LOCAL_H
#define RDP_REDUCE_LOCAL_H

#include <mpi.h>

/* Returns a redop code. */
int rdp_mpi_reduce_local(const void *in, void *inout, int count, MPI_Datatype type, MPI_Op op);

#endif
