/* What the benchmark needs of each kind of accelerator. */
#ifndef BENCH_ACCELERATOR_H
#define BENCH_ACCELERATOR_H

#include "memory.h"
#include "workloads/kernels.h"

typedef struct accelerator {
    bool (*open)(struct accelerator *self, int index);
    void (*close)(void); /* also after a failed open; may be NULL */
    kernel_finder *find_kernel;
    memory_kind memory;
    memory_kind staging; /* the host memory that it copies to and from fastest */
    void (*copy)(void *to, const void *from, size_t bytes); /* within the device; waits */
} accelerator;

extern const accelerator cuda_accelerator, mic_accelerator;

/* Brings in the OpenMP runtime, without which redop sees no MIC device. */
bool load_offload_module(void);

#endif
