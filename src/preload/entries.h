/* What the C and the Fortran entries share. */
#ifndef RDP_ENTRIES_H
#define RDP_ENTRIES_H

#include "preload/bind.h"

/* For each entry, the function that the program would have called. */
extern _Atomic(rdp_function *) rdp_next[RDP_ENTRY_COUNT];

/* NULL for an entry that is not Fortran's. */
rdp_function *rdp_fortran_entry(rdp_entry entry, void *scope);

/* Go round the MPI's MPI_Finalize. They may nest, as when a Fortran binding calls the C name. */
void rdp_before_finalize(void);
void rdp_after_finalize(void);

#endif
