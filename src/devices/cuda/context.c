#include "devices/cuda/context.h"
#include "core/runtime.h"

#include <pthread.h>

enum { MAX_DEVICES = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context {
    rdp_cu_context handle;
    unsigned long long id; /* a reset keeps the handle, and changes this */
    int device;
    bool open;
    atomic_long holds;
} contexts[MAX_DEVICES];

int rdp_cuda_device(int index, int *device)
{
    int status = rdp_cuda_start();
    if (status)
        return status;
    int count = rdp_cu.device_count < MAX_DEVICES ? rdp_cu.device_count : MAX_DEVICES;
    if (index < 0 || index >= count)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE, "no CUDA device has index %d: this process sees %d",
                        index, count);
    return RDP_CU(cuDeviceGet, device, index);
}

static void close_all(void)
{
    for (int index = 0; index < MAX_DEVICES; index++) {
        if (contexts[index].open) {
            contexts[index].open = false;
            rdp_cuda_context_drop(index);
        }
    }
}

static int retain(struct context *context, int device)
{
    int status = RDP_CU(cuDevicePrimaryCtxRetain, &context->handle, device);
    if (status)
        return status;
    status = RDP_CU(cuCtxGetId, context->handle, &context->id);
    if (status) {
        rdp_cu.cuDevicePrimaryCtxRelease(device);
        return status;
    }
    context->device = device;
    context->open = true;
    atomic_store(&context->holds, 1);
    rdp_at_finalize(RDP_STAGE_DEVICES, close_all);
    return REDOP_SUCCESS;
}

int rdp_cuda_context_open(int index)
{
    int device;
    int status = rdp_cuda_device(index, &device);
    if (status)
        return status;
    pthread_mutex_lock(&lock);
    if (!contexts[index].open)
        status = retain(&contexts[index], device);
    pthread_mutex_unlock(&lock);
    return status;
}

void rdp_cuda_context_hold(int index)
{
    atomic_fetch_add(&contexts[index].holds, 1);
}

void rdp_cuda_context_drop(int index)
{
    if (atomic_fetch_sub(&contexts[index].holds, 1) == 1)
        rdp_cu.cuDevicePrimaryCtxRelease(contexts[index].device);
}

/* Many programs call cudaDeviceReset just before MPI_Finalize, and the driver does not survive
 * being handed what that destroyed. */
static bool was_reset(const struct context *context)
{
    unsigned long long id;
    return rdp_cu.cuCtxGetId(context->handle, &id) || id != context->id;
}

int rdp_cuda_enter(int index)
{
    if (was_reset(&contexts[index]))
        return RDP_FAIL(REDOP_ERR_DEVICE,
                        "the context of CUDA device %d was reset or has failed: call "
                        "cudaDeviceReset only after the last reduction",
                        index);
    return RDP_CU(cuCtxPushCurrent, contexts[index].handle);
}

bool rdp_cuda_try_enter(int index)
{
    return !was_reset(&contexts[index]) && !rdp_cu.cuCtxPushCurrent(contexts[index].handle);
}

void rdp_cuda_leave(void)
{
    rdp_cu_context ours;
    rdp_cu.cuCtxPopCurrent(&ours);
}
