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
} memory_kind;

extern const memory_kind host_memory;
extern const memory_kind shared_memory; /* from redop_alloc */

#endif
