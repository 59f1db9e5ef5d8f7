#include "memory.h"
#include "support/failure.h"
#include "support/util.h"

#include <redop.h>
#include <stdlib.h>

enum { PAGE_BYTES = 4096 };

static void *allocate_host(size_t bytes)
{
    void *base;
    if (posix_memalign(&base, PAGE_BYTES, bytes) == 0)
        return base;
    fail("rank %d has no memory for %s: choose smaller sizes", world_rank,
         describe_size(bytes).text);
    return NULL;
}

static void *allocate_shared(size_t bytes)
{
    void *base = NULL;
    succeeded(redop_alloc(bytes, MPI_COMM_WORLD, &base));
    return base;
}

static void release_shared(void *base)
{
    succeeded(redop_dealloc(base));
}

static void copy(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

const memory_kind host_memory = {allocate_host, free, copy, copy, false};
const memory_kind shared_memory = {allocate_shared, release_shared, copy, copy, false};
