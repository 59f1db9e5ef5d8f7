/* Device 0 through the driver API, so that a test runs on the stand-in and on a real driver. */
#ifndef GPU_H
#define GPU_H

#include "devices/backend.h"
#include "harness.h"
#include "standin.h"

#include <cuda.h>

#define CU(call)                                                                                   \
    do {                                                                                           \
        CUresult result_ = (call);                                                                 \
        EXPECT(result_ == CUDA_SUCCESS, "%s gave %d", #call, (int)result_);                        \
    } while (0)

#define ADDRESS(pointer) ((CUdeviceptr)(pointer))

/* Between these two, device 0's primary context is current. */
void gpu_begin(void);
void gpu_end(void);

/* With cuMemAlloc. The copies are complete on return. */
char *gpu_allocate(size_t bytes);
void gpu_free(void *pointer);
void gpu_write(void *to, const void *from, size_t bytes);
void gpu_read(void *to, const void *from, size_t bytes);

/* An op on device 0. Its binding leads to the back end's table. */
redop_op *gpu_op(const redop_kernel *kernel, size_t element_size, const void *state);

/* Queues a fold on the default stream. */
int gpu_fold(const redop_op *op, const void *const *sources, int n, void *out, size_t count);

/* int32_t, with no state: 2 * a + b. */
extern const redop_kernel *const twice_plus_kernel;

#endif
