#ifndef AWARE_MPI_H
#define AWARE_MPI_H

/* Messages so far whose buffer was device memory. */
extern long aware_mpi_device_messages;

#endif
