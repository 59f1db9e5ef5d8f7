/* With kernels.c, the module that an offloading compiler builds for --device mic. */
#include "offload.h"

#include <omp.h>

static int number_of(int device)
{
    return device == OFFLOAD_HOST ? omp_get_initial_device() : device;
}

static int copy(void *to, int to_device, const void *from, int from_device, size_t bytes)
{
    return omp_target_memcpy(to, (void *)from, bytes, 0, 0, number_of(to_device),
                             number_of(from_device));
}

const offload_functions redop_bench_offload = {find_kernel, omp_target_alloc, omp_target_free,
                                               copy};
