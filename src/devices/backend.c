/* Finds the accelerator kinds and their devices. */
#include "devices/backend.h"
#include "devices/cpu/cpu.h"

static inline int built_without(const char *caller, const char *kind, const char *option)
{
    return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                    "%s: this redop was built without %s: rebuild it with -D%s=enabled", caller,
                    kind, option);
}

int rdp_backend_of(const char *caller, redop_device kind, const rdp_backend **backend)
{
    switch (kind) {
    case REDOP_DEVICE_CUDA:
#ifdef RDP_WITH_CUDA
        *backend = &rdp_cuda_backend;
        return REDOP_SUCCESS;
#else
        return built_without(caller, "CUDA", "cuda");
#endif
    case REDOP_DEVICE_MIC:
#ifdef RDP_WITH_MIC
        *backend = &rdp_mic_backend;
        return REDOP_SUCCESS;
#else
        return built_without(caller, "MIC", "mic");
#endif
    default:
        *backend = NULL;
        return RDP_FAIL(REDOP_ERR_ARG,
                        "%s: unknown device kind %d: pass REDOP_DEVICE_CPU, _CUDA or _MIC", caller,
                        (int)kind);
    }
}

#ifndef RDP_WITH_CUDA
int redop_cuda_compile(const redop_kernel *kernel, const char *architecture, char **ptx)
{
    (void)kernel;
    (void)architecture;
    (void)ptx;
    return built_without(__func__, "CUDA", "cuda");
}
#endif

int rdp_backend_check_index(const rdp_backend *backend, int index)
{
    int count;
    int status = backend->count(&count);
    if (!status && (index < 0 || index >= count))
        return RDP_FAIL(REDOP_ERR_NO_DEVICE, "there is no %s device %d: pass an index from 0 to %d",
                        backend->name, index, count - 1);
    return status;
}

int rdp_binding_await_input(const rdp_binding *binding, const void *buffer, size_t bytes)
{
    const rdp_backend *backend = binding->backend;
    if (bytes == 0 || backend->synchronous)
        return REDOP_SUCCESS;
    return rdp_binding_has_queue(binding) ? backend->wait(binding->index, binding->queue)
                                          : backend->await_writers(binding->index, buffer, buffer);
}

static int listing_of(const char *caller, redop_device kind, const rdp_backend **backend)
{
    *backend = &rdp_cpu_listing;
    return kind == REDOP_DEVICE_CPU ? REDOP_SUCCESS : rdp_backend_of(caller, kind, backend);
}

int redop_device_count(redop_device kind, int *count)
{
    if (!count)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_device_count: count is NULL");
    const rdp_backend *backend;
    int status = listing_of(__func__, kind, &backend);
    return status ? status : backend->count(count);
}

int redop_device_name(redop_device kind, int index, char *name, size_t size)
{
    if (!name || size == 0)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_device_name: name is NULL, or size is 0");
    const rdp_backend *backend;
    int status = listing_of(__func__, kind, &backend);
    if (!status)
        status = rdp_backend_check_index(backend, index);
    return status ? status : backend->describe(index, name, size);
}
