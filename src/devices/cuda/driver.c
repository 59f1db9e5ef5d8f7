#include "devices/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

rdp_cuda_driver rdp_cu;

/* Why there is no device. The driver gives a process one answer, so it is asked once. */
static char refusal[512];

void rdp_cuda_describe_failure(int code, rdp_cu_enum result, const char *function)
{
    const char *name = NULL, *text = NULL;
    if (rdp_cu.cuGetErrorName(result, &name) || rdp_cu.cuGetErrorString(result, &text))
        redop_fail(code, "%s failed with CUDA error %u", function, result);
    else
        redop_fail(code, "%s failed: %s (%s)", function, text, name);
}

static int load(rdp_cuda_driver *table)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE, "the NVIDIA driver is not installed (%s)", dlerror());
    const char *missing = NULL;
    RDP_DRIVER_FUNCTIONS(RDP_CUDA_BIND)
    if (missing)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                        "the NVIDIA driver has no %s: install one for CUDA 12 or later", missing);
    RDP_NEWER_DRIVER_FUNCTIONS(RDP_CUDA_BIND)
    return REDOP_SUCCESS;
}

static int initialize(void)
{
    rdp_cu_enum result = rdp_cu.cuInit(0);
    if (result == RDP_CUDA_ERROR_STUB_LIBRARY)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                        "libcuda.so.1 is the toolkit's stub, not a driver: take its folder out of "
                        "LD_LIBRARY_PATH");
    int status = REDOP_SUCCESS;
    if (result != RDP_CUDA_ERROR_NO_DEVICE) {
        status = rdp_cuda_result(result, "cuInit");
        if (!status)
            status = RDP_CU(cuDriverGetVersion, &rdp_cu.version);
        if (!status)
            status = RDP_CU(cuDeviceGetCount, &rdp_cu.device_count);
    }
    if (!status && rdp_cu.device_count == 0)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                        "the NVIDIA driver finds no GPU: check CUDA_VISIBLE_DEVICES");
    return status;
}

static void start(void)
{
    if (load(&rdp_cu) || initialize())
        snprintf(refusal, sizeof refusal, "%s", redop_last_error());
}

int rdp_cuda_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return *refusal ? RDP_FAIL(REDOP_ERR_NO_DEVICE, "no CUDA device: %s", refusal) : REDOP_SUCCESS;
}
