/* Finds the accelerator kinds and their devices. */
#include "devices/backend.h"
#include "core/runtime.h"
#include "devices/cpu/cpu.h"

#include <limits.h>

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
    return binding->queue ? backend->wait(binding->index, binding->queue)
                          : backend->await_writers(binding->index, buffer);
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

static int rank_on_node(MPI_Comm comm, int *rank)
{
    MPI_Comm node;
    int status = RDP_MPI(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    if (status)
        return status;
    status = RDP_MPI(MPI_Comm_rank, node, rank);
    MPI_Comm_free(&node);
    return status;
}

/* Turns one rank's failure into everybody's, so that none goes on alone to the next collective. */
static int share_failure(int own_status, MPI_Comm comm)
{
    int rank;
    int status = RDP_MPI(MPI_Comm_rank, comm, &rank);
    if (status)
        return status;
    int failed = own_status ? rank : INT_MAX, first;
    status = RDP_MPI(PMPI_Allreduce, &failed, &first, 1, MPI_INT, MPI_MIN, comm);
    if (status || own_status)
        return status ? status : own_status;
    if (first != INT_MAX)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                        "redop_pick_device: rank %d has no device: its own message says why",
                        first);
    return REDOP_SUCCESS;
}

int redop_pick_device(redop_device kind, MPI_Comm comm, int *index)
{
    int status = rdp_runtime_require(__func__);
    if (status)
        return status;
    if (!index || comm == MPI_COMM_NULL)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_pick_device: %s",
                        index ? "comm is MPI_COMM_NULL" : "index is NULL");
    int inter, rank, count = 1;
    status = RDP_MPI(MPI_Comm_test_inter, comm, &inter);
    if (!status && inter)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_pick_device: comm is an intercommunicator");
    if (!status)
        status = rank_on_node(comm, &rank);
    if (!status)
        status = share_failure(redop_device_count(kind, &count), comm);
    if (!status)
        *index = rank % count;
    return status;
}
