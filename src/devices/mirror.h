/* Lets host code work on a buffer that may be device memory, through a copy in pinned memory. */
#ifndef RDP_MIRROR_H
#define RDP_MIRROR_H

#include "devices/layout.h"
#include "devices/scratch.h"

typedef struct rdp_mirror {
    void *host;           /* stands for the buffer; the buffer itself if that is host memory */
    rdp_scratch *scratch; /* NULL if the buffer is host memory */

    /* For mirror.c. */
    const rdp_binding *binding;
    char *original, *copy; /* where the elements' bytes start */
    size_t bytes;
} rdp_mirror;

/* buffer + offset, also where buffer is MPI_BOTTOM or the sum lies outside its allocation. */
static inline char *rdp_displace(const void *buffer, ptrdiff_t offset)
{
    return (char *)((uintptr_t)buffer + (uintptr_t)offset);
}

/* Whose memory count elements at buffer are. No bytes at all count as the host's. */
int rdp_locate(const rdp_binding *binding, const void *buffer, size_t count,
               const rdp_layout *layout, rdp_space *space);

/* Mirrors count elements, after the work on the binding's queue. Without `reads` the caller will
 * overwrite every element, so they are fetched only if there are holes between them to keep.
 * After a failure, closing is a no-op. */
int rdp_mirror_open(rdp_mirror *mirror, const rdp_binding *binding, const void *buffer,
                    size_t count, const rdp_layout *layout, bool reads);

/* Copies the mirror back, holes included. Complete on return. */
int rdp_mirror_store(const rdp_mirror *mirror);

void rdp_mirror_close(rdp_mirror *mirror);

#endif
