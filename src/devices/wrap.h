/* Ops that stand for an MPI_Op of the program's. */
#ifndef RDP_WRAP_H
#define RDP_WRAP_H

#include "core/op.h"

/* Fills in an op that owns nothing, so it may live on the stack and needs no redop_free. */
void rdp_wrap_init(redop_op *op, MPI_Op mpi_op, bool commutes);

#endif
