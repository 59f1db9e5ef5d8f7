/* Which ops the program's persistent requests use, on Open MPI, which forgets to hold them. */
#ifndef RDP_HOLDS_H
#define RDP_HOLDS_H

#include <mpi.h>
#include <stdbool.h>

/* Records that a new persistent request uses op. */
void rdp_holds_add(MPI_Request request, MPI_Op op);

/* Whether a request that is not known to be freed uses the op with this Fortran index. Takes
 * constant amortised time. */
bool rdp_holds_any(int op);

#endif
