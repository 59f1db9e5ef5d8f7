/* The calls that would treat a shared block's pages otherwise than malloc's. */
#include "heap/below.h"
#include "memory/fork.h"
#include "memory/process.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* The heap's block that holds all these bytes, if it is shared. */
static const rdp_span *shared_span(const void *start, size_t bytes)
{
    const rdp_arena *arena = rdp_joined_arena;
    uint64_t offset = arena && arena->state == RDP_SHARING ? rdp_arena_offset(arena, start) : 0;
    if (!offset)
        return NULL;
    const rdp_span *span = rdp_spans_find(&arena->spans, offset);
    uint64_t end = rdp_span_offset(&arena->spans, span) + rdp_span_bytes(&arena->spans, span);
    return span->use == RDP_FOR_HEAP && !span->is_private && bytes <= end - offset ? span : NULL;
}

static void make_private(const void *start, size_t bytes)
{
    const rdp_span *span = shared_span(start, bytes);
    if (!span)
        return;
    /* Shared pages keep their contents. It tells the MPI's hooks that they are about to change. */
    rdp_below()->madvise(rdp_span_start(rdp_joined_arena, span),
                         rdp_span_bytes(&rdp_joined_arena->spans, span), MADV_DONTNEED);
    rdp_arena_make_private(rdp_joined_arena, start);
}

/* Shared pages would stay in memory, and would not read as zeroes.
 *
 * Open MPI and UCX overwrite the code of the madvise that dlsym gives them, which must be libc's.
 * A version that is not the default one hides this from dlsym, and from nobody else. */
__asm__(".symver rdp_madvise, madvise@" MADVISE_VERSION);
RDP_EXPORT int rdp_madvise(void *start, size_t bytes, int advice)
{
    if ((advice == MADV_DONTNEED || advice == MADV_FREE) && shared_span(start, bytes))
        advice = MADV_REMOVE;
    return rdp_below()->madvise(start, bytes, advice);
}

RDP_EXPORT int mprotect(void *start, size_t bytes, int protection)
{
    if (protection != (PROT_READ | PROT_WRITE))
        make_private(start, bytes);
    return rdp_below()->mprotect(start, bytes, protection);
}

/* glibc keeps a thread's records on its stack, and a forked child writes to them at once. */
RDP_EXPORT int pthread_attr_setstack(pthread_attr_t *attributes, void *start, size_t bytes)
{
    make_private(start, bytes);
    return rdp_below()->pthread_attr_setstack(attributes, start, bytes);
}

#if __GLIBC_PREREQ(2, 34)
/* It runs no fork handlers. */
RDP_EXPORT pid_t _Fork(void)
{
    rdp_arena *arena = rdp_process_arena();
    rdp_fork_prepare(arena);
    pid_t child = rdp_below()->_Fork();
    int error = errno;
    if (child == 0)
        rdp_fork_child(arena);
    else
        rdp_fork_parent(arena);
    errno = error;
    return child;
}
#endif
