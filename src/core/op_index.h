/* An op's handle as a number, which is its Fortran index. The standard ABI has no MPI_Fint. */
#ifndef RDP_OP_INDEX_H
#define RDP_OP_INDEX_H

#include <mpi.h>

static inline int rdp_op_index(MPI_Op op)
{
#ifdef MPI_ABI_VERSION
    return MPI_Op_toint(op);
#else
    return (int)MPI_Op_c2f(op);
#endif
}

#endif
