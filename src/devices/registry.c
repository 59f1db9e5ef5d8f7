#include "devices/registry.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

struct range {
    uintptr_t start, end;
    int index;
};

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static void *ranges;

/* Ranges that overlap compare equal, and no two in the tree do. */
static int compare(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct range *find(uintptr_t start, size_t bytes)
{
    struct range *const *node = tfind(&(struct range){start, start + bytes, 0}, &ranges, compare);
    return node ? *node : NULL;
}

int rdp_registry_locate(int index, const void *pointer, size_t bytes, rdp_space *space)
{
    uintptr_t start = (uintptr_t)pointer;
    pthread_rwlock_rdlock(&lock);
    const struct range *found = find(start, bytes ? bytes : 1);
    struct range range = found ? *found : (struct range){0};
    pthread_rwlock_unlock(&lock);

    if (found && (start < range.start || start + bytes > range.end))
        return RDP_FAIL(REDOP_ERR_ARG,
                        "the %zu bytes at %p lie only partly in the %zu registered at %p: register "
                        "the whole buffer, or pass a smaller count",
                        bytes, pointer, (size_t)(range.end - range.start), (void *)range.start);
    if (found && range.index != index)
        return RDP_FAIL(REDOP_ERR_ARG,
                        "the buffer at %p is on MIC device %d, but the op uses device %d: move "
                        "the op or the buffer",
                        pointer, range.index, index);
    *space = found ? RDP_SPACE_DEVICE : RDP_SPACE_HOST;
    return REDOP_SUCCESS;
}

int rdp_registry_add(int index, void *base, size_t bytes)
{
    struct range *range = malloc(sizeof *range), *stored = NULL;
    if (range) {
        *range = (struct range){(uintptr_t)base, (uintptr_t)base + bytes, index};
        pthread_rwlock_wrlock(&lock);
        struct range *const *node = tsearch(range, &ranges, compare);
        stored = node ? *node : NULL;
        pthread_rwlock_unlock(&lock);
    }
    if (stored && stored == range)
        return REDOP_SUCCESS;
    free(range);
    if (!stored)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to register device memory");
    return RDP_FAIL(REDOP_ERR_ARG,
                    "the %zu bytes at %p overlap memory that is already registered: unregister "
                    "device memory before freeing it",
                    bytes, base);
}

int redop_register_memory(void *base, size_t bytes, redop_device kind, int index)
{
    if (!base || bytes == 0 || bytes > UINTPTR_MAX - (uintptr_t)base)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_register_memory: %zu bytes at %p are no buffer",
                        bytes, base);
    if (kind != REDOP_DEVICE_MIC)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_register_memory: kind is not REDOP_DEVICE_MIC: host "
                                       "and CUDA memory need no registering");
    const rdp_backend *backend;
    int status = rdp_backend_of(__func__, kind, &backend);
    if (!status)
        status = rdp_backend_check_index(backend, index);
    return status ? status : rdp_registry_add(index, base, bytes);
}

int redop_unregister_memory(void *base)
{
    pthread_rwlock_wrlock(&lock);
    struct range *range = find((uintptr_t)base, 1);
    bool known = range && range->start == (uintptr_t)base;
    if (known) {
        tdelete(range, &ranges, compare);
        free(range);
    }
    pthread_rwlock_unlock(&lock);
    if (!known)
        return RDP_FAIL(REDOP_ERR_ARG,
                        "redop_unregister_memory: %p is not the start of registered memory", base);
    return REDOP_SUCCESS;
}
