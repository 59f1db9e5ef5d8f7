/* Combines runs of elements, as they travel. */
#ifndef RDP_FOLD_H
#define RDP_FOLD_H

#include "coll/engine/combiner.h"

/* out = sources[0] (op) (sources[1] (op) ...), for n >= 2, in the combiner's space. out may equal
 * any source, and the list may be changed. On a device the work is only queued. */
void rdp_fold(rdp_combiner *combiner, const char **sources, int n, char *out, size_t count);

/* inout = in (op) inout on the host, in one call of the op. */
void rdp_fold_into(rdp_combiner *combiner, const char *in, char *inout, size_t count);

#endif
