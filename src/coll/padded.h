/* Elements with holes, such as MPI_DOUBLE_INT or a struct with padding. They are reduced as whole
 * elements in redop's own buffers, a piece at a time, and only their data is written back. */
#ifndef RDP_PADDED_H
#define RDP_PADDED_H

#include "coll/context.h"

/* The size of each of the three buffers at context->padded. */
enum { RDP_PADDED_PIECE_BYTES = RDP_MAX_FAST_ELEMENT };

typedef void rdp_dense_fn(rdp_context *context, rdp_job *job);

void rdp_padded_reduce(rdp_context *context, const rdp_job *job, rdp_margins margins,
                       rdp_dense_fn *reduce);

#endif
