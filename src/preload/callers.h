/* Tells the MPI's own language bindings from other callers of a PMPI_ name. Fortran's end in those
 * names whichever the program called. Anyone else uses one to get round a layer like this. */
#ifndef RDP_CALLERS_H
#define RDP_CALLERS_H

#include <stdbool.h>

/* Takes no lock for an address in the bindings or in the program itself. */
bool rdp_is_in_bindings(const void *address);

#endif
