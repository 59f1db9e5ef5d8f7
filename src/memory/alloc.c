/* redop_alloc and redop_dealloc. */
#include "core/error.h"
#include "core/runtime.h"
#include "core/settings.h"
#include "memory/process.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 64,
    LEAST_SHARED = 2048 /* less would waste most of a page, and is never read in place */
};

/* More than any machine has. Sanitizers end a program that asks malloc for it. */
#define MAX_BYTES ((size_t)1 << 47)

/* The blocks that are ordinary memory, so that redop_dealloc can refuse any other pointer. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *ordinary;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void survive_fork(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static int compare(const void *left, const void *right)
{
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

static void *allocate_ordinary(size_t bytes)
{
    void *base = aligned_alloc(ALIGNMENT, bytes ? bytes + -bytes % ALIGNMENT : ALIGNMENT);
    if (!base)
        return NULL;
    take_lock();
    bool recorded = tsearch(base, &ordinary, compare) != NULL;
    drop_lock();
    if (recorded)
        return base;
    free(base);
    return NULL;
}

static bool free_ordinary(void *base)
{
    take_lock();
    bool found = tdelete(base, &ordinary, compare) != NULL;
    drop_lock();
    if (found)
        free(base);
    return found;
}

int redop_alloc(size_t bytes, MPI_Comm comm, void *baseptr)
{
    int status = rdp_runtime_require(__func__);
    if (status)
        return status;
    if (comm == MPI_COMM_NULL)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_alloc: comm is MPI_COMM_NULL");
    if (!baseptr)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_alloc: baseptr is NULL: pass a pointer's address");
    bool share = true;
    status = rdp_setting_flag("REDOP_SHARED_MEMORY", &share);
    if (status)
        return status;

    void *base = NULL;
    if (share && bytes >= LEAST_SHARED)
        base = rdp_arena_allocate(rdp_process_arena(), RDP_FOR_ALLOC, bytes, ALIGNMENT).start;
    if (!base && bytes <= MAX_BYTES)
        base = allocate_ordinary(bytes);
    if (!base)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "redop_alloc: no memory for %zu bytes", bytes);
    memcpy(baseptr, &base, sizeof base);
    return REDOP_SUCCESS;
}

int redop_dealloc(void *base)
{
    if (!base || rdp_arena_free(rdp_process_arena(), RDP_FOR_ALLOC, base) || free_ordinary(base))
        return REDOP_SUCCESS;
    return RDP_FAIL(REDOP_ERR_ARG, "redop_dealloc: %p is not from redop_alloc, or is already freed",
                    base);
}
