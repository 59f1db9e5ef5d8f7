/* Combines through copies, for an op that cannot be given the operands where they lie: a datatype's
 * holes may hold other data, and those at a buffer's two ends may not exist, since MPI allocates
 * its own buffers by the true extent. */
#ifndef RDP_BOUNCE_H
#define RDP_BOUNCE_H

#include "devices/typemap.h"

/* inout = in (op) inout. Returns a redop code. */
typedef int rdp_combine_fn(const void *context, const void *in, void *inout, size_t count);

typedef struct rdp_bounce {
    rdp_combine_fn *combine;
    const void *context;
    const rdp_typemap *map; /* its extent is positive, and no less than its true extent */
    size_t alignment;       /* that the op needs; 0 to align a copy as its original is */
    bool reads_holes;       /* so they are mapped, however large */
    bool threaded;          /* so long runs matter more than the cache does */
} rdp_bounce;

/* The op sees whole, aligned elements that do not overlap, a block at a time, and only their data
 * is written back. count is positive. */
int rdp_bounce_run(const rdp_bounce *bounce, const void *in, void *inout, size_t count);

/* For an op that may write to `in`: it gets a copy of that, and all elements in one call. The map
 * may be any. */
int rdp_bounce_input(const rdp_bounce *bounce, const void *in, void *inout, size_t count);

/* A hole of this size may be a page that is not mapped. */
static inline bool rdp_typemap_is_sparse(const rdp_typemap *map)
{
    return map->layout.extent - map->layout.size >= 4096;
}

#endif
