/* What redop knows of MPI's built-in ops. */
#ifndef RDP_BUILTIN_H
#define RDP_BUILTIN_H

#include "devices/kernel.h"

typedef enum rdp_fit {
    RDP_FIT_YES,     /* the op is not a built-in one, or MPI defines it on this datatype */
    RDP_FIT_NO,      /* MPI does not define it there */
    RDP_FIT_UNKNOWN, /* only the MPI can say */
} rdp_fit;

bool rdp_op_is_builtin(MPI_Op op);
rdp_fit rdp_builtin_fit(MPI_Op op, MPI_Datatype type);

/* A kernel that does what the built-in op does on a type that it fits, or NULL. */
const redop_kernel *rdp_builtin_kernel(MPI_Op op, MPI_Datatype type, size_t size);

#endif
