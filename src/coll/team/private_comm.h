/* Makes a communicator that the program's receives cannot match. */
#ifndef RDP_PRIVATE_COMM_H
#define RDP_PRIVATE_COMM_H

#include <mpi.h>

/* Collective. One with the same ranks, which returns errors and has run none of the program's
 * attribute callbacks. MPI_COMM_NULL on every rank if the MPI has none left. */
MPI_Comm rdp_private_comm(MPI_Comm comm);

#endif
