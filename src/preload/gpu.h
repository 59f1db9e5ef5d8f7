/* GPU memory under the program's reductions. */
#ifndef RDP_GPU_H
#define RDP_GPU_H

#include <stdbool.h>
#include <stddef.h>

/* The MPI says that it takes GPU memory, or the process uses a GPU whose memory the functions below
 * cannot tell. An MPI's no proves nothing. */
bool rdp_gpu_memory_is_likely(void);

/* If not, no address is CUDA memory. It takes no lock. */
bool rdp_cuda_may_be_loaded(void);

/* Asks the CUDA driver, if the process has loaded it. It is never loaded or started from here. */
bool rdp_is_cuda_memory(const void *address);

/* on_device is whichever of the two is CUDA memory. Complete on return; false if it failed. */
bool rdp_cuda_memory_copy(void *to, const void *from, size_t bytes, const void *on_device);

#endif
