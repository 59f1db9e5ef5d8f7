/* What the layer does round the end of a communicator, and of MPI. */
#ifndef RDP_ENDINGS_H
#define RDP_ENDINGS_H

#include <mpi.h>

int rdp_end_communicator(MPI_Comm *comm, int (*next)(MPI_Comm *));
int rdp_finalize(int (*next)(void));

#endif
