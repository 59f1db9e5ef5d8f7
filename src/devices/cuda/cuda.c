/* The CUDA back end's table, and its entries that are a call or two. */
#include "devices/cuda/context.h"
#include "devices/cuda/copy.h"
#include "devices/cuda/memory.h"
#include "devices/cuda/program.h"
#include "devices/cuda/transport.h"
#include "devices/cuda/wait.h"

#include <stdio.h>

static int count_devices(int *count)
{
    int status = rdp_cuda_start();
    if (!status)
        *count = rdp_cu.device_count;
    return status;
}

static int describe(int index, char *name, size_t size)
{
    char whole[256] = "";
    int device;
    int status = rdp_cuda_device(index, &device);
    if (!status)
        status = RDP_CU(cuDeviceGetName, whole, sizeof whole - 1, device);
    if (!status)
        snprintf(name, size, "%s", whole);
    return status;
}

static int queue_create(int index, void **queue)
{
    rdp_cu_stream stream;
    int status;
    RDP_CU_ON(status, index, cuStreamCreate, &stream, RDP_CU_STREAM_NON_BLOCKING);
    if (status)
        return status;
    rdp_cuda_context_hold(index);
    *queue = stream;
    return REDOP_SUCCESS;
}

static void queue_destroy(int index, void *queue)
{
    if (queue)
        RDP_CU_DESTROY(index, cuStreamDestroy, queue);
}

const rdp_backend rdp_cuda_backend = {
    .name = "CUDA",
    .count = count_devices,
    .describe = describe,
    .open = rdp_cuda_open,
    .close = rdp_cuda_close,
    .locate = rdp_cuda_locate,
    .allocate = rdp_cuda_allocate,
    .release = rdp_cuda_release,
    .queue_create = queue_create,
    .queue_destroy = queue_destroy,
    .wait = rdp_cuda_wait,
    .await_writers = rdp_cuda_await_writers,
    .copy = rdp_cuda_copy,
    .copy_rows = rdp_cuda_copy_rows,
    .fold = rdp_cuda_fold,
    .export_memory = rdp_cuda_export,
    .import_memory = rdp_cuda_import,
    .close_import = rdp_cuda_close_import,
    .mpi_takes_device_memory = rdp_cuda_mpi_takes_device_memory,
    .enter = rdp_cuda_enter,
    .leave = rdp_cuda_leave,
    .per_thread_queue = RDP_CU_STREAM_PER_THREAD,
};
