/* Whether this process's heap is worth sharing, and how much of it. */
#ifndef RDP_HEAP_POLICY_H
#define RDP_HEAP_POLICY_H

#include "memory/arena.h"

/* Shorter blocks stay with the allocator below. */
#define RDP_LEAST_HEAP_BYTES ((size_t)32 << 10)

/* The arena, or NULL while blocks are to be ordinary. */
rdp_arena *rdp_heap_arena(void);

#endif
