/* Ties ops to accelerators. */
#include "core/progress.h"
#include "devices/combine.h"
#include "devices/cpu/cpu.h"
#include "devices/mirror.h"

#include <stdlib.h>

static void close_program(const rdp_binding *binding)
{
    if (binding->program && binding->backend->close)
        binding->backend->close(binding->program);
}

static void unbind(redop_op *op)
{
    close_program(op->binding);
    free(op->binding);
    op->binding = NULL;
    op->device = &rdp_cpu;
}

/* A queue that the program named needs no wait here: the combine is ordered after it. */
static int await_operands(const rdp_binding *binding, const void *in, const void *inout,
                          MPI_Datatype type)
{
    if (binding->backend->synchronous || rdp_binding_has_queue(binding))
        return REDOP_SUCCESS;
    rdp_layout layout;
    int status = rdp_layout_of(type, &layout);
    return status ? status
                  : binding->backend->await_writers(binding->index,
                                                    rdp_displace(in, (ptrdiff_t)layout.first),
                                                    rdp_displace(inout, (ptrdiff_t)layout.first));
}

/* MPI may be the caller, also by way of a program's own MPI_Op that calls redop_reduce_local. */
static int apply(const redop_op *op, const void *in, void *inout, size_t count, MPI_Datatype type)
{
    rdp_progress_forbid();
    int status = await_operands(op->binding, in, inout, type);
    if (!status)
        status = rdp_combine_bound(op, in, inout, count, type);
    rdp_progress_allow();
    return status;
}

static const rdp_device accelerator = {.apply = apply, .detach = unbind};

static int bind(const char *caller, redop_op *op, redop_device kind, int index, bool combines)
{
    if (kind == REDOP_DEVICE_CPU) {
        int status = rdp_backend_check_index(&rdp_cpu_listing, index);
        if (!status && op->binding && (combines || !op->binding->combines))
            unbind(op);
        return status;
    }
    rdp_binding next = {.index = index, .combines = combines};
    int status = rdp_backend_of(caller, kind, &next.backend);
    if (status)
        return status;
    if (op->merge)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE, "%s: a merge op takes only host memory", caller);
    if (combines && !op->kernel)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                        "%s: only a kernel op can combine on %s: write it with REDOP_KERNEL, or "
                        "use redop_set_staging to combine device memory on the host",
                        caller, next.backend->name);
    if (!combines && op->binding && op->binding->combines)
        return RDP_FAIL(REDOP_ERR_ARG,
                        "%s: the op combines on %s device %d: move it to REDOP_DEVICE_CPU first",
                        caller, op->binding->backend->name, op->binding->index);
    status = next.backend->open(index, combines ? op->kernel : NULL, &next.program);
    if (status == REDOP_ERR_LIMIT && combines) {
        next.combines = false;
        status = next.backend->open(index, NULL, &next.program);
    }
    if (status)
        return status;

    rdp_binding *binding = op->binding ? op->binding : calloc(1, sizeof *binding);
    if (!binding) {
        close_program(&next);
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "%s: no memory to record the device", caller);
    }
    if (binding->backend == next.backend && binding->index == index) {
        next.queue = binding->queue;
        next.queue_thread = binding->queue_thread;
    }
    close_program(binding);
    *binding = next;
    op->binding = binding;
    op->device = &accelerator;
    return REDOP_SUCCESS;
}

int redop_set_device(redop_op *op, redop_device kind, int index)
{
    int status = rdp_op_check(__func__, op);
    return status ? status : bind(__func__, op, kind, index, true);
}

int redop_set_staging(redop_op *op, redop_device kind, int index)
{
    int status = rdp_op_check(__func__, op);
    return status ? status : bind(__func__, op, kind, index, false);
}

int redop_set_stream(redop_op *op, void *stream)
{
    int status = rdp_op_check(__func__, op);
    if (status)
        return status;
    if (op->binding && !op->binding->backend->synchronous) {
        op->binding->queue = stream;
        op->binding->queue_thread = pthread_self();
    } else if (stream) {
        return RDP_FAIL(REDOP_ERR_ARG,
                        "redop_set_stream: the op has no CUDA device: call redop_set_device or "
                        "redop_set_staging first");
    }
    return REDOP_SUCCESS;
}
