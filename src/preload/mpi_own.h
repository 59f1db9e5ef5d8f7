/* Within the core, a reduction's PMPI_ name is the MPI's own function and not the shim's. So
 * redop's set-up never comes back into the layer. */
#ifndef RDP_MPI_OWN_H
#define RDP_MPI_OWN_H

#include "preload/bind.h"

#include <stdbool.h>

/* Comes before any such call. False if the MPI lacks one of the functions. */
bool rdp_find_mpi_own(rdp_find_fn *find_hidden, const void *caller);

#endif
