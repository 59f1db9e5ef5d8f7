/* Combines device memory on the host, for redop_set_staging. */
#ifndef RDP_STAGING_H
#define RDP_STAGING_H

#include "devices/backend.h"

/* The same as rdp_combine_bound, always on the host. */
int rdp_combine_staged(const redop_op *op, const void *in, void *inout, size_t count,
                       MPI_Datatype type);

#endif
