/* The kinds of memory that a variant's buffers can be in. */
#ifndef BENCH_MEMORY_H
#define BENCH_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    void *(*allocate)(size_t bytes); /* collective; NULL after a failure */
    void (*release)(void *base);
    void (*write)(void *to, const void *host, size_t bytes);
    void (*read)(void *host, const void *from, size_t bytes);
    bool on_device;
    bool for_each_size; /* its allocator treats sizes differently, so each gets its own buffers */
} memory_kind;

extern const memory_kind host_memory; /* aligned to a page */
extern const memory_kind malloc_memory;
extern const memory_kind mpi_memory; /* from MPI_Alloc_mem */

/* From redop_alloc: of all ranks together, of each alone, and of the other build. */
extern const memory_kind shared_memory, lone_shared_memory, other_shared_memory;

#endif
