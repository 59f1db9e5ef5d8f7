/* Device and pinned buffers, which cost too much to allocate in each call. They are shared by all
 * ops, lent to one caller at a time, and released in MPI_Finalize. */
#ifndef RDP_SCRATCH_H
#define RDP_SCRATCH_H

#include "devices/backend.h"

/* The most bytes of one operand that move at once, unless one element is larger. */
#define RDP_CHUNK_BYTES ((size_t)2 << 20)

#define RDP_SCRATCH_ALIGNMENT 256

typedef struct rdp_scratch {
    char *bytes; /* aligned to RDP_SCRATCH_ALIGNMENT */
    void *queue; /* NULL until rdp_scratch_make_queue */

    /* For scratch.c. */
    const rdp_backend *backend;
    int index;
    rdp_space space;
    bool pageable;
    void *allocation;
    size_t capacity;
    rdp_link link;
} rdp_scratch;

int rdp_scratch_take(const rdp_binding *binding, rdp_space space, size_t bytes,
                     rdp_scratch **scratch);

/* Gives the buffer a queue of its own, which stays with it. */
int rdp_scratch_make_queue(rdp_scratch *scratch);

/* No queued work may still use the buffer. NULL is a no-op. */
void rdp_scratch_give_back(rdp_scratch *scratch);

static inline char *rdp_align_up(char *pointer, size_t alignment)
{
    return pointer + (-(uintptr_t)pointer & (alignment - 1));
}

#endif
