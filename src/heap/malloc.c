/* malloc and its family. Long blocks come from the arena where it has room. */
#include "heap/below.h"
#include "heap/policy.h"
#include "memory/process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LEAST_PAGE_BYTES = 4096 };

/* From here glibc's calloc always takes fresh pages, which cost nothing until they are touched. */
#define LAZY_ZERO_BYTES ((size_t)32 << 20)

static rdp_block allocate(size_t bytes, size_t alignment)
{
    int error = errno;
    rdp_arena *arena = rdp_heap_arena();
    rdp_block block = {NULL, false};
    if (arena)
        block = rdp_arena_allocate(arena, RDP_FOR_HEAP, bytes, alignment);
    errno = error;
    return block;
}

/* NULL leaves the request, and any complaint about it, to the allocator below. */
static void *allocate_aligned(size_t bytes, size_t alignment)
{
    if (bytes < RDP_LEAST_HEAP_BYTES || alignment < sizeof(void *) || alignment & (alignment - 1))
        return NULL;
    return allocate(bytes, alignment).start;
}

/* The first test clears nearly every block of the allocator below. */
static inline bool is_ours(const void *block)
{
    return (uintptr_t)block % LEAST_PAGE_BYTES == 0 && rdp_joined_arena &&
           rdp_arena_offset(rdp_joined_arena, block);
}

__attribute__((noreturn)) static void refuse(const void *block)
{
    dprintf(STDERR_FILENO, "redop-heap: %p is not from malloc, or is already freed\n", block);
    abort();
}

static rdp_span *span_of(const void *block)
{
    const rdp_arena *arena = rdp_joined_arena;
    rdp_span *span = rdp_spans_find(&arena->spans, rdp_arena_offset(arena, block));
    if (span->use != RDP_FOR_HEAP || rdp_span_start(arena, span) != block)
        refuse(block);
    return span;
}

__attribute__((noinline)) static void release(void *block)
{
    int error = errno;
    if (!rdp_arena_free(rdp_joined_arena, RDP_FOR_HEAP, block))
        refuse(block);
    errno = error;
}

__attribute__((noinline)) static void *allocate_long(size_t bytes)
{
    void *block = allocate(bytes, 1).start;
    return block ? block : rdp_below()->malloc(bytes);
}

RDP_EXPORT void *malloc(size_t bytes)
{
    return bytes < RDP_LEAST_HEAP_BYTES ? rdp_below()->malloc(bytes) : allocate_long(bytes);
}

RDP_EXPORT void free(void *block)
{
    if (is_ours(block))
        release(block);
    else
        rdp_below()->free(block);
}

RDP_EXPORT void *calloc(size_t count, size_t size)
{
    size_t bytes;
    rdp_block block = {NULL, false};
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes >= RDP_LEAST_HEAP_BYTES)
        block = allocate(bytes, 1);
    if (!block.start)
        return rdp_below()->calloc(count, size);
    if (!block.is_zero && bytes >= LAZY_ZERO_BYTES)
        rdp_arena_discard(rdp_joined_arena, block.start, bytes);
    else if (!block.is_zero)
        memset(block.start, 0, bytes);
    return block.start;
}

/* A block that keeps growing gets spare pages, or two that grow by turns would each be copied at
 * every step. */
static void *allocate_to_grow(size_t bytes)
{
    void *block = bytes < SIZE_MAX / 2 ? allocate(bytes + bytes / 4, 1).start : NULL;
    return block ? block : allocate(bytes, 1).start;
}

static void *reallocate_ours(void *block, size_t bytes)
{
    rdp_span *span = span_of(block);
    size_t has = rdp_span_bytes(&rdp_joined_arena->spans, span);
    if (bytes <= has && bytes >= has - has / 4)
        return block;
    if (bytes >= RDP_LEAST_HEAP_BYTES && rdp_arena_resize(rdp_joined_arena, span, bytes))
        return block;
    void *moved = NULL;
    if (bytes > 0) {
        moved = bytes > has ? allocate_to_grow(bytes) : NULL;
        moved = moved ? moved : rdp_below()->malloc(bytes);
        if (!moved)
            return bytes < has ? block : NULL;
        memcpy(moved, block, bytes < has ? bytes : has);
    }
    release(block);
    return moved;
}

static void *reallocate(void *block, size_t bytes)
{
    if (is_ours(block))
        return reallocate_ours(block, bytes);
    if (bytes < RDP_LEAST_HEAP_BYTES)
        return rdp_below()->realloc(block, bytes);
    if (!block)
        return allocate_long(bytes);

    /* One that was long already has been refused a place, and grows faster where it is. */
    size_t has = rdp_below()->malloc_usable_size(block);
    void *moved = has < 2 * RDP_LEAST_HEAP_BYTES ? allocate(bytes, 1).start : NULL;
    if (!moved)
        return rdp_below()->realloc(block, bytes);
    memcpy(moved, block, bytes < has ? bytes : has);
    rdp_below()->free(block);
    return moved;
}

RDP_EXPORT void *realloc(void *block, size_t bytes)
{
    return reallocate(block, bytes);
}

RDP_EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
    size_t bytes;
    if (!__builtin_mul_overflow(count, size, &bytes))
        return reallocate(block, bytes);
    errno = ENOMEM;
    return NULL;
}

RDP_EXPORT int posix_memalign(void **result, size_t alignment, size_t bytes)
{
    void *block = allocate_aligned(bytes, alignment);
    if (!block)
        return rdp_below()->posix_memalign(result, alignment, bytes);
    *result = block;
    return 0;
}

RDP_EXPORT void *aligned_alloc(size_t alignment, size_t bytes)
{
    void *block = allocate_aligned(bytes, alignment);
    return block ? block : rdp_below()->aligned_alloc(alignment, bytes);
}

RDP_EXPORT void *memalign(size_t alignment, size_t bytes)
{
    void *block = allocate_aligned(bytes, alignment);
    return block ? block : rdp_below()->memalign(alignment, bytes);
}

RDP_EXPORT void *valloc(size_t bytes)
{
    void *block = allocate_aligned(bytes, LEAST_PAGE_BYTES);
    return block ? block : rdp_below()->valloc(bytes);
}

RDP_EXPORT size_t malloc_usable_size(void *block)
{
    if (is_ours(block))
        return rdp_span_bytes(&rdp_joined_arena->spans, span_of(block));
    return rdp_below()->malloc_usable_size(block);
}

RDP_EXPORT int malloc_trim(size_t pad)
{
    bool released = rdp_joined_arena && rdp_arena_trim(rdp_joined_arena);
    return rdp_below()->malloc_trim(pad) || released;
}

#if __GLIBC_PREREQ(2, 34)
RDP_EXPORT struct mallinfo2 mallinfo2(void)
{
    struct mallinfo2 totals = rdp_below()->mallinfo2();
    rdp_arena *arena = rdp_process_arena();
    pthread_mutex_lock(&arena->lock);
    totals.hblkhd += arena->heap_bytes;
    pthread_mutex_unlock(&arena->lock);
    return totals;
}
#endif
