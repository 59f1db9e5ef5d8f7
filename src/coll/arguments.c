#include "coll/arguments.h"
#include "devices/builtin.h"
#include "devices/cpu/cpu.h"
#include "devices/layout.h"

/* No address space is this large. */
#define MAX_BYTES ((MPI_Count)1 << 57)

static int describe_builtin(const char *caller, MPI_Op op, MPI_Datatype type, rdp_element *element)
{
    rdp_fit fit = rdp_builtin_fit(op, type);
    if (fit == RDP_FIT_NO) {
        char name[MPI_MAX_OBJECT_NAME];
        rdp_type_name(type, name);
        return RDP_FAIL(REDOP_ERR_TYPE, "%s: MPI does not define this built-in op on %s", caller,
                        name);
    }
    if (fit == RDP_FIT_UNKNOWN)
        element->size = 0;
    const redop_kernel *kernel = rdp_builtin_kernel(op, type, element->size);
    if (!kernel)
        return REDOP_SUCCESS;
    element->misalignment = kernel->element_alignment - 1;
    /* A bad REDOP_ISA on one rank must not stop it alone; the MPI's own loop is still there. */
    rdp_cpu_pick_loop(kernel, &element->loop);
    return REDOP_SUCCESS;
}

static void describe_kernel(const rdp_kernel *kernel, rdp_element *element)
{
    if (rdp_kernel_by_value(kernel) && !kernel->team) {
        element->loop = kernel->loop;
        element->misalignment = kernel->descriptor.element_alignment - 1;
    }
}

static size_t fast_size(size_t size)
{
    return size <= RDP_MAX_FAST_ELEMENT ? size : 0;
}

int rdp_element_of(const char *caller, const redop_op *op, MPI_Datatype type, rdp_element *element)
{
    if (type == MPI_DATATYPE_NULL)
        return RDP_FAIL(REDOP_ERR_TYPE, "%s: type is MPI_DATATYPE_NULL", caller);
    *element = (rdp_element){0};
    if (op->kernel) {
        describe_kernel(op->kernel, element);
        if (type == op->kernel->whole_type) {
            element->size = fast_size(op->kernel->element_size);
            return REDOP_SUCCESS;
        }
    }
    rdp_layout layout;
    int status = rdp_layout_of(type, &layout);
    if (status)
        return status;
    /* The fast paths read holes, and one as large as a page may not be mapped. */
    if (layout.size > 0 && layout.size <= layout.extent && layout.extent - layout.size < 4096 &&
        layout.first >= 0 && layout.end <= layout.extent) {
        element->size = fast_size((size_t)layout.extent);
        element->padded = !rdp_layout_is_dense(&layout);
        element->margins =
            (rdp_margins){(size_t)layout.first, (size_t)(layout.extent - layout.end)};
    }
    if (op->kernel)
        return rdp_kernel_check_type(op, type, &element->margins);
    return op->wraps ? describe_builtin(caller, op->mpi_op, type, element) : REDOP_SUCCESS;
}

static int recall_element(const rdp_call *call, rdp_context *context, rdp_element *element)
{
    const redop_op *op = call->op;
    const char *caller = rdp_collective_name(call->collective);
    if (op->kernel || !context)
        return rdp_element_of(caller, op, call->type, element);
    MPI_Op key = op->wraps ? op->mpi_op : MPI_OP_NULL;
    if (context->last_element.type == call->type && context->last_element.op == key &&
        call->type != MPI_DATATYPE_NULL) {
        *element = context->last_element.element;
        return REDOP_SUCCESS;
    }
    /* A freed user op's handle can only come back as another user op, with the same answer. */
    int status = rdp_element_of(caller, op, call->type, element);
    if (!status && rdp_scalar_of(call->type) != REDOP_SCALAR_NONE_) {
        context->last_element.op = key;
        context->last_element.type = call->type;
        context->last_element.element = *element;
    }
    return status;
}

int rdp_check_count(const char *caller, MPI_Count count, int blocks, MPI_Datatype type)
{
    if (count < 0)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: count is %lld", caller, (long long)count);
    if (count <= INT32_MAX)
        return REDOP_SUCCESS;
    MPI_Count lower_bound, extent = 1;
    MPI_Type_get_extent_x(type, &lower_bound, &extent);
    extent = extent < 0 ? -extent : extent;
    if (count > MAX_BYTES / blocks / (extent ? extent : 1))
        return RDP_FAIL(REDOP_ERR_LIMIT, "%s: a count of %lld is more than memory can hold", caller,
                        (long long)count);
    return REDOP_SUCCESS;
}

int rdp_check_buffer(const char *caller, const char *name, const void *buffer, MPI_Datatype type)
{
    if (buffer == MPI_IN_PLACE)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: %s cannot be MPI_IN_PLACE on this rank", caller, name);
    rdp_layout layout;
    if (!buffer && (rdp_layout_of(type, &layout) || (layout.first < 4096 && layout.size > 0)))
        return RDP_FAIL(REDOP_ERR_ARG, "%s: %s is NULL", caller, name);
    return REDOP_SUCCESS;
}

static bool overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
    return (uintptr_t)a - (uintptr_t)b < b_bytes || (uintptr_t)b - (uintptr_t)a < a_bytes;
}

static int check_buffers(const rdp_call *call, int rank, int blocks, bool inter, size_t size)
{
    const char *caller = rdp_collective_name(call->collective);
    bool has_result = rdp_call_has_result(call, rank, inter);
    bool has_input = rdp_call_has_input(call, inter);
    bool in_place = call->send == MPI_IN_PLACE && has_result && !inter;
    int status = REDOP_SUCCESS;
    if (has_input && !in_place)
        status = rdp_check_buffer(caller, "send", call->send, call->type);
    if (has_result && !status)
        status = rdp_check_buffer(caller, "recv", call->recv, call->type);
    size_t bytes = (size_t)call->count * size;
    if (!status && has_input && has_result && !in_place && call->send &&
        (call->send == call->recv ||
         overlap(call->send, bytes * (size_t)blocks, call->recv, bytes)))
        return RDP_FAIL(REDOP_ERR_ARG, "%s: send and recv overlap: pass MPI_IN_PLACE as send",
                        caller);
    return status;
}

static int check_root(const rdp_call *call, int size, bool inter)
{
    if (call->collective != RDP_REDUCE)
        return REDOP_SUCCESS;
    if (inter && (call->root == MPI_ROOT || call->root == MPI_PROC_NULL))
        return REDOP_SUCCESS;
    if (inter)
        MPI_Comm_remote_size(call->comm, &size);
    if (call->root < 0 || call->root >= size)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_reduce: root is %d, but the ranks are 0 to %d",
                        call->root, size - 1);
    return REDOP_SUCCESS;
}

int rdp_call_check(const rdp_call *call, rdp_context *context, rdp_element *element)
{
    const char *caller = rdp_collective_name(call->collective);
    if (!call->op)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: op is NULL", caller);
    int rank, size, inter;
    if (context) {
        rank = context->rank;
        size = context->size;
        inter = context->inter;
    } else {
        MPI_Comm_rank(call->comm, &rank);
        MPI_Comm_size(call->comm, &size);
        MPI_Comm_test_inter(call->comm, &inter);
    }
    int blocks = call->collective == RDP_REDUCE_SCATTER_BLOCK ? size : 1;
    int status = recall_element(call, context, element);
    if (!status)
        status = rdp_check_count(caller, call->count, blocks, call->type);
    if (!status)
        status = check_root(call, size, inter);
    if (!status && call->count > 0)
        status = check_buffers(call, rank, blocks, inter, element->padded ? 0 : element->size);
    return status;
}
