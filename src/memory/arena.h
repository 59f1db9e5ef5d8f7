/* A process's shared memory and the blocks in it. Thread-safe. Nothing here calls malloc, so the
 * heap library can stand on it. */
#ifndef RDP_ARENA_H
#define RDP_ARENA_H

#include "memory/spans.h"

#include <pthread.h>

/* The most freed memory that a process keeps for its next blocks. */
#define RDP_WARM_BYTES ((size_t)64 << 20)

typedef enum rdp_arena_state {
    RDP_UNOPENED,
    RDP_SHARING,
    RDP_UNABLE,
    RDP_INHERITED, /* in a forked child: its blocks are ordinary memory, and it makes no more */
} rdp_arena_state;

/* Several copies of this code work on one of these: a change needs a new RDP_ARENA_LAYOUT. */
#define RDP_ARENA_LAYOUT 1
typedef struct rdp_arena {
    _Atomic uint64_t mapped; /* a bit for each region */
    char *bases[RDP_REGION_LIMIT];
    _Atomic rdp_arena_state state;
    atomic_bool has_collectives; /* the process holds code that could read a block in place */
    _Atomic uint64_t token;
    pthread_mutex_t lock;
    rdp_file file;
    bool overcommits;
    size_t largest_block;          /* malloc is left to judge what exceeds all memory */
    size_t heap_bytes, heap_limit; /* the heap library sets the second */
    size_t used[RDP_REGION_LIMIT]; /* no block has been further into the region */
    rdp_spans spans;
} rdp_arena;

typedef struct rdp_block {
    char *start; /* NULL for none */
    bool is_zero;
} rdp_block;

/* The offset of this byte in the file, or 0 if it is in no region. */
static inline uint64_t rdp_arena_offset(const rdp_arena *arena, const void *pointer)
{
    uint64_t mapped = atomic_load_explicit(&arena->mapped, memory_order_acquire);
    for (; mapped; mapped &= mapped - 1) {
        int region = __builtin_ctzll(mapped);
        uintptr_t distance = (uintptr_t)pointer - (uintptr_t)arena->bases[region];
        if (distance < rdp_region_bytes(region))
            return rdp_region_bytes(region) + distance;
    }
    return 0;
}

static inline char *rdp_span_start(const rdp_arena *arena, const rdp_span *span)
{
    uint64_t offset = rdp_span_offset(&arena->spans, span);
    int region = rdp_region_of(offset);
    return arena->bases[region] + (offset - rdp_region_bytes(region));
}

/* False if REDOP_SHARED_MEMORY is 0, or has a value that others will refuse. */
bool rdp_sharing_is_allowed(void);

/* A random number that stands for this process: process ids repeat between containers. */
uint64_t rdp_arena_token(rdp_arena *arena);

/* Makes the file at the first call. False if this process cannot share. */
bool rdp_arena_open(rdp_arena *arena);

/* alignment is a power of two. Blocks are whole pages. The library's get their memory at once, and
 * the program's when they are touched. */
rdp_block rdp_arena_allocate(rdp_arena *arena, rdp_use use, size_t bytes, size_t alignment);

/* False if no block of that use starts there. */
bool rdp_arena_free(rdp_arena *arena, rdp_use use, void *start);

/* Changes the size of a block of the heap's without moving it. False if it cannot. */
bool rdp_arena_resize(rdp_arena *arena, rdp_span *span, size_t bytes);

/* Gives all freed memory back to the system. False if there was none. */
bool rdp_arena_trim(rdp_arena *arena);

/* Stops sharing the program's block that holds this byte, if there is one. See private.h. */
void rdp_arena_make_private(rdp_arena *arena, const void *pointer);

/* Zeroes pages of the caller's block by giving their memory back to the system. */
void rdp_arena_discard(rdp_arena *arena, char *start, size_t bytes);

#endif
