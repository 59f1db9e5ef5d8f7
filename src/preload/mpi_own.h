/* Within the core, a reduction's PMPI_ name is the MPI's own function. The shim's would take a
 * tail call from here for one from the bindings. */
#ifndef RDP_MPI_OWN_H
#define RDP_MPI_OWN_H

#include "preload/bind.h"

#include <stdbool.h>

/* Comes before any such call. False if the MPI lacks one of the functions. */
bool rdp_find_mpi_own(rdp_find_fn *find_hidden, const void *caller);

#endif
