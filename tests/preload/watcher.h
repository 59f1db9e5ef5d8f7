/* A library between the layer and the MPI, which notes the calls that get that far. */
#ifndef WATCHER_H
#define WATCHER_H

#include <mpi.h>
#include <stdbool.h>

/* Starts this thread's watch for a call with these arguments. */
void watch_for(const void *send, const void *recv, MPI_Comm comm);
bool watched_call_came(void);

/* The MPI's own function of this name. */
void *mpi_own(const char *name);

#endif
