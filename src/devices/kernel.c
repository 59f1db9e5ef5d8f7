/* Makes kernel ops. */
#include "devices/kernel.h"
#include "devices/cpu/cpu.h"
#include "devices/descriptor.h"
#include "devices/layout.h"

#include <stdlib.h>
#include <string.h>

enum { STATE_ALIGNMENT = _Alignof(rdp_kernel) };

static int check_state(const char *caller, const redop_kernel *descriptor, const void *state)
{
    if (!state && descriptor->state_size > 0)
        return RDP_FAIL(REDOP_ERR_ARG,
                        "%s: state is NULL, but kernel %s has %zu bytes of state: pass them, or "
                        "make %s_state void",
                        caller, descriptor->name, descriptor->state_size, descriptor->name);
    return REDOP_SUCCESS;
}

static int check_element_size(const char *caller, const redop_kernel *descriptor, size_t size)
{
    if (size > REDOP_MAX_ELEMENT_SIZE)
        return RDP_FAIL(REDOP_ERR_LIMIT, "%s: elements of %zu bytes are over the limit of %d",
                        caller, size, REDOP_MAX_ELEMENT_SIZE);
    if (descriptor->form == REDOP_FORM_VALUE_ && size != descriptor->element_size)
        return RDP_FAIL(REDOP_ERR_ARG,
                        "%s: kernel %s has elements of %zu bytes, not %zu: use REDOP_KERNEL_PTR "
                        "for a size chosen at run time",
                        caller, descriptor->name, descriptor->element_size, size);
    if (size == 0 || size < descriptor->element_size || size % descriptor->element_alignment != 0)
        return RDP_FAIL(REDOP_ERR_ARG,
                        "%s: element_size is %zu, but kernel %s needs a multiple of %zu that is at "
                        "least %zu",
                        caller, size, descriptor->name, descriptor->element_alignment,
                        descriptor->element_size);
    return REDOP_SUCCESS;
}

static int make_type(redop_op *model)
{
    size_t size = model->kernel->element_size;
    model->type = rdp_scalar_type(rdp_kernel_scalar(model->kernel), size);
    if (model->type != MPI_DATATYPE_NULL)
        return REDOP_SUCCESS;
    int status = RDP_MPI(MPI_Type_contiguous, (int)size, MPI_BYTE, &model->type);
    model->owns_type = !status;
    return status ? status : RDP_MPI(MPI_Type_commit, &model->type);
}

static void free_kernel(void *data)
{
    rdp_kernel *kernel = data;
    rdp_cpu_release(kernel);
    if (kernel->descriptor.free_state)
        kernel->descriptor.free_state(kernel->state);
    free(kernel);
}

static int create(const char *caller, const redop_kernel *descriptor, size_t element_size,
                  const void *state, unsigned flags, redop_op **op)
{
    redop_loop_ *loop = NULL;
    int status = check_state(caller, descriptor, state);
    if (!status)
        status = check_element_size(caller, descriptor, element_size);
    if (!status)
        status = rdp_op_check_create(caller, flags, op);
    if (!status)
        status = rdp_cpu_pick_loop(descriptor, &loop);
    if (status)
        return status;

    size_t state_room = (descriptor->state_size / STATE_ALIGNMENT + 1) * STATE_ALIGNMENT;
    rdp_kernel *kernel = aligned_alloc(STATE_ALIGNMENT, sizeof *kernel + state_room);
    if (!kernel)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "%s: no memory for an op", caller);
    *kernel = (rdp_kernel){.descriptor = *descriptor, .element_size = element_size, .loop = loop};
    if (state)
        memcpy(kernel->state, state, descriptor->state_size);

    redop_op model = {.device = &rdp_cpu,
                      .kernel = kernel,
                      .data = kernel,
                      .free_data = free_kernel,
                      .commutes = flags & REDOP_COMMUTES};
    status = make_type(&model);
    kernel->whole_type = model.type;
    if (!status)
        status = rdp_op_create(&model, (uintptr_t)loop, op);
    if (status) {
        if (model.owns_type)
            MPI_Type_free(&model.type);
        free(kernel);
    }
    return status;
}

int redop_create_kernel(const redop_kernel *kernel, const void *state, unsigned flags,
                        redop_op **op)
{
    redop_kernel copy;
    int status = rdp_descriptor_read(__func__, kernel, &copy);
    return status ? status : create(__func__, &copy, copy.element_size, state, flags, op);
}

int redop_create_kernel_sized(const redop_kernel *kernel, size_t element_size, const void *state,
                              unsigned flags, redop_op **op)
{
    redop_kernel copy;
    int status = rdp_descriptor_read(__func__, kernel, &copy);
    return status ? status : create(__func__, &copy, element_size, state, flags, op);
}

int redop_set_state(redop_op *op, const void *state)
{
    int status = rdp_op_check(__func__, op);
    if (status)
        return status;
    rdp_kernel *kernel = op->kernel;
    if (!kernel || kernel->descriptor.free_state)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_set_state: the op has no kernel state: a closure's "
                                       "data is changed through the program's own pointer");
    status = check_state(__func__, &kernel->descriptor, state);
    if (!status && state)
        memcpy(kernel->state, state, kernel->descriptor.state_size);
    return status;
}

int redop_set_mpi_type(redop_op *op, MPI_Datatype type)
{
    int status = rdp_op_check(__func__, op);
    if (status)
        return status;
    rdp_layout layout;
    rdp_margins margins;
    status = rdp_layout_of(type, &layout);
    if (!status && op->kernel)
        status = rdp_kernel_check_type(op, type, &margins);
    if (status || type == op->type)
        return status;

    /* A basic type is kept as it is, so that built-in ops and scalar kernels still know it. */
    bool copied = rdp_scalar_of(type) == REDOP_SCALAR_NONE_ && type != MPI_BYTE;
    if (copied) {
        status = RDP_MPI(MPI_Type_dup, type, &type);
        if (status)
            return status;
        status = RDP_MPI(MPI_Type_commit, &type);
        if (status) {
            MPI_Type_free(&type);
            return status;
        }
    }
    if (op->owns_type) {
        if (op->kernel)
            op->kernel->whole_type = MPI_DATATYPE_NULL;
        MPI_Type_free(&op->type);
    }
    op->type = type;
    op->owns_type = copied;
    if (op->kernel && rdp_layout_is_dense(&layout))
        op->kernel->whole_type = type;
    return REDOP_SUCCESS;
}
