/* Each device's primary context: the one that the CUDA runtime, and so the program, uses too. */
#ifndef RDP_CUDA_CONTEXT_H
#define RDP_CUDA_CONTEXT_H

#include "devices/cuda/driver.h"

#include <stdbool.h>

/* The driver's handle for a device, after checking the index. It creates no context. */
int rdp_cuda_device(int index, int *device);

/* Holds the context until MPI_Finalize. */
int rdp_cuda_context_open(int index);

/* Whatever is made in an open context holds it too, so the order of clean-up does not matter. */
void rdp_cuda_context_hold(int index);
void rdp_cuda_context_drop(int index);

/* Makes an open context current on this thread. After a success, leave restores the caller's. */
int rdp_cuda_enter(int index);
void rdp_cuda_leave(void);

/* The same for clean-up, which leaves the last message alone. False if the context is gone, and
 * with it all that was made in it. */
bool rdp_cuda_try_enter(int index);

/* Sets status to the result of one driver call in a device's context. */
#define RDP_CU_ON(status, index, ...)                                                              \
    do {                                                                                           \
        if (!((status) = rdp_cuda_enter(index))) {                                                 \
            (status) = RDP_CU(__VA_ARGS__);                                                        \
            rdp_cuda_leave();                                                                      \
        }                                                                                          \
    } while (0)

/* Destroys something that holds the context. Nobody could act on a failure. */
#define RDP_CU_DESTROY(index, function, handle)                                                    \
    do {                                                                                           \
        if (rdp_cuda_try_enter(index)) {                                                           \
            rdp_cu.function(handle);                                                               \
            rdp_cuda_leave();                                                                      \
        }                                                                                          \
        rdp_cuda_context_drop(index);                                                              \
    } while (0)

#endif
