/* What redop knows of MPI's built-in ops. */
#ifndef RDP_BUILTIN_H
#define RDP_BUILTIN_H

#include "devices/kernel.h"

typedef enum rdp_fit {
    RDP_FIT_YES,     /* the op is not a built-in one, or rdp_builtin_kernel has a kernel for it */
    RDP_FIT_NO,      /* MPI does not define it there */
    RDP_FIT_UNKNOWN, /* only the MPI can say */
} rdp_fit;

bool rdp_op_is_builtin(MPI_Op op);
rdp_fit rdp_builtin_fit(MPI_Op op, MPI_Datatype type);

/* A value kernel, with no state, that does what the built-in op does on a datatype whose extent is
 * size, or NULL. It writes a pair whole, padding included. */
const redop_kernel *rdp_builtin_kernel(MPI_Op op, MPI_Datatype type, size_t size);

#endif
