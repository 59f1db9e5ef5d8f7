#include "memory.h"
#include "support/failure.h"
#include "support/library.h"
#include "support/util.h"

#include <stdlib.h>

enum { PAGE_BYTES = 4096 };

static void *complain_if_null(void *base, size_t bytes)
{
    if (!base)
        fail("rank %d has no memory for %s: choose smaller sizes", world_rank,
             describe_size(bytes).text);
    return base;
}

static void *allocate_host(size_t bytes)
{
    void *base;
    return complain_if_null(posix_memalign(&base, PAGE_BYTES, bytes) == 0 ? base : NULL, bytes);
}

static void *allocate_plainly(size_t bytes)
{
    return complain_if_null(malloc(bytes), bytes);
}

static void *allocate_from_mpi(size_t bytes)
{
    void *base = NULL;
    MPI_Alloc_mem((MPI_Aint)bytes, MPI_INFO_NULL, &base);
    return complain_if_null(base, bytes);
}

static void release_to_mpi(void *base)
{
    MPI_Free_mem(base);
}

static void *allocate_from(const library *redop, MPI_Comm comm, size_t bytes)
{
    void *base = NULL;
    succeeded_in(redop, redop->alloc(bytes, comm, &base));
    return base;
}

static void *allocate_shared(size_t bytes)
{
    return allocate_from(&linked_library, MPI_COMM_WORLD, bytes);
}

static void *allocate_alone(size_t bytes)
{
    return allocate_from(&linked_library, MPI_COMM_SELF, bytes);
}

static void release_shared(void *base)
{
    succeeded(redop_dealloc(base));
}

static void *allocate_from_other(size_t bytes)
{
    return allocate_from(&other_library, MPI_COMM_WORLD, bytes);
}

static void release_to_other(void *base)
{
    succeeded_in(&other_library, other_library.dealloc(base));
}

static void copy(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

#define ON_HOST .write = copy, .read = copy

const memory_kind host_memory = {allocate_host, free, ON_HOST};
const memory_kind malloc_memory = {allocate_plainly, free, ON_HOST, .for_each_size = true};
const memory_kind mpi_memory = {allocate_from_mpi, release_to_mpi, ON_HOST, .for_each_size = true};
const memory_kind shared_memory = {allocate_shared, release_shared, ON_HOST};
const memory_kind lone_shared_memory = {allocate_alone, release_shared, ON_HOST};
const memory_kind other_shared_memory = {allocate_from_other, release_to_other, ON_HOST};
