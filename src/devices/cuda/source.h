/* Makes the CUDA source of a kernel: a prelude, the user's text, and the loop around it. */
#ifndef RDP_CUDA_SOURCE_H
#define RDP_CUDA_SOURCE_H

#include <redop.h>
#include <redop/detail/descriptor.h>

/* The __global__ function is named by this and then the kernel's name, for profilers to show. */
#define RDP_CUDA_ENTRY_PREFIX "redop_fold_"

/* The fewest elements that fill whole words, or 0 if a thread could not hold so many. */
size_t rdp_cuda_group(const redop_kernel *kernel, size_t element_size);

/* Refuses what a GPU would get wrong. The caller frees *source. */
int rdp_cuda_source(const redop_kernel *kernel, size_t element_size, char **source);

#endif
