/* The CUDA driver, loaded on first use. */
#ifndef RDP_CUDA_DRIVER_H
#define RDP_CUDA_DRIVER_H

#include "core/error.h"
#include "devices/cuda/api.h"

#include <stdint.h>

typedef struct rdp_cuda_driver {
    RDP_DRIVER_FUNCTIONS(RDP_CUDA_MEMBER)
    RDP_NEWER_DRIVER_FUNCTIONS(RDP_CUDA_MEMBER)
    int version; /* 1000 * major + 10 * minor */
    int device_count;
} rdp_cuda_driver;

/* Valid once rdp_cuda_start has succeeded. */
extern rdp_cuda_driver rdp_cu;

/* REDOP_ERR_NO_DEVICE, with the reason, unless there is a driver with a device. It creates no
 * context. */
int rdp_cuda_start(void);

/* Calls the driver, and turns its result into a redop code with a message. */
#define RDP_CU(function, ...) rdp_cuda_result(rdp_cu.function(__VA_ARGS__), #function)

void rdp_cuda_describe_failure(int code, rdp_cu_enum result, const char *function);

static inline int rdp_cuda_result(rdp_cu_enum result, const char *function)
{
    if (!result)
        return REDOP_SUCCESS;
    int code = result == RDP_CUDA_ERROR_OUT_OF_MEMORY ? REDOP_ERR_NO_MEMORY : REDOP_ERR_DEVICE;
    rdp_cuda_describe_failure(code, result, function);
    return code;
}

static inline rdp_cu_address rdp_cuda_address(const void *pointer)
{
    return (uintptr_t)pointer;
}

#endif
