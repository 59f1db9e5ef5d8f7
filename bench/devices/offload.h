/* What the offloading module gives redop-bench, which itself needs no OpenMP. */
#ifndef BENCH_OFFLOAD_H
#define BENCH_OFFLOAD_H

#include "workloads/kernels.h"

#define OFFLOAD_MODULE "redop-bench-mic.so"

enum { OFFLOAD_HOST = -1 };

typedef struct {
    kernel_finder *find_kernel;
    void *(*allocate)(size_t bytes, int device);
    void (*release)(void *base, int device);
    /* Either device may be OFFLOAD_HOST. Returns 0 for success. */
    int (*copy)(void *to, int to_device, const void *from, int from_device, size_t bytes);
} offload_functions;

#endif
