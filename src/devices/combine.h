/* Combines on an accelerator, for redop_set_device. */
#ifndef RDP_COMBINE_H
#define RDP_COMBINE_H

#include "devices/backend.h"

/* rdp_op_apply for an op with a binding, except that it waits only for the binding's queue. Each
 * operand is host or device memory. It stages where the op does, or the device has no room. */
int rdp_combine_bound(const redop_op *op, const void *in, void *inout, size_t count,
                      MPI_Datatype type);

#endif
