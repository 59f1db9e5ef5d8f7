/* Kernels loaded on a device, and their launches: the back end's `open`, `close` and `fold`. */
#ifndef RDP_CUDA_PROGRAM_H
#define RDP_CUDA_PROGRAM_H

#include "devices/backend.h"

int rdp_cuda_open(int index, const rdp_kernel *kernel, void **program);
void rdp_cuda_close(void *program);
int rdp_cuda_fold(int index, void *queue, void *program, const rdp_kernel *kernel,
                  const void *const *sources, int n, void *out, size_t count);

#endif
