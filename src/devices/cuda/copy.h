/* The back end's copies. The driver tells the spaces from the addresses, for managed and imported
 * memory too. */
#ifndef RDP_CUDA_COPY_H
#define RDP_CUDA_COPY_H

#include "devices/backend.h"

int rdp_cuda_copy(int index, void *queue, void *to, rdp_space to_space, const void *from,
                  rdp_space from_space, size_t bytes);
int rdp_cuda_copy_rows(int index, void *queue, void *to, rdp_space to_space, size_t to_stride,
                       const void *from, rdp_space from_space, size_t from_stride, size_t bytes,
                       size_t rows);

#endif
