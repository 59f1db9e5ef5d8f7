#ifndef BENCH_KERNELS_H
#define BENCH_KERNELS_H

#include <redop.h>

/* Each op as a REDOP_KERNEL. NULL for an op that has none here. */
typedef const redop_kernel *kernel_finder(const char *name);
kernel_finder find_kernel;

#endif
