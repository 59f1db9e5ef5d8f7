/* Combines on an accelerator, for redop_set_device. */
#ifndef RDP_COMBINE_H
#define RDP_COMBINE_H

#include "devices/backend.h"

/* An rdp_device's apply, for a kernel op with a binding. Each operand is host or device memory. */
int rdp_combine_on_device(const redop_op *op, const void *in, void *inout, size_t count,
                          MPI_Datatype type);

#endif
