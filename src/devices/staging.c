#include "devices/staging.h"
#include "devices/cpu/cpu.h"
#include "devices/fields.h"
#include "devices/mirror.h"

static int store_fields(const rdp_binding *binding, void *to, const void *from, size_t count,
                        MPI_Datatype type)
{
    const rdp_typemap *map;
    int status = rdp_typemap_hold(type, &map);
    if (status)
        return status;
    status = rdp_copy_fields(binding, binding->queue, map, to, RDP_SPACE_DEVICE, from,
                             RDP_SPACE_HOST, count);
    rdp_typemap_release(map);
    /* Some copies may be queued after a failure too. */
    int waited = binding->backend->wait(binding->index, binding->queue);
    return waited ? waited : status;
}

static int combine_mirrors(const redop_op *op, const void *in, void *inout, size_t count,
                           MPI_Datatype type, const rdp_layout *layout)
{
    rdp_mirror left, right = {0};
    int status = rdp_mirror_open(&left, op->binding, in, count, layout, true);
    if (!status)
        status = rdp_mirror_open(&right, op->binding, inout, count, layout, true);
    if (!status)
        status = rdp_cpu.apply(op, left.host, right.host, count, type);
    if (!status && right.scratch)
        status = rdp_layout_is_dense(layout)
                     ? rdp_mirror_store(&right)
                     : store_fields(op->binding, inout, right.host, count, type);
    rdp_mirror_close(&right);
    rdp_mirror_close(&left);
    return status;
}

/* Elements may interleave, as a matrix's columns do. A chunk then advances by at least one
 * element's span, or the same bytes would be copied over and over. */
static size_t elements_per_chunk(const rdp_layout *layout)
{
    size_t span = (size_t)(layout->end - layout->first);
    size_t stride = (size_t)(layout->extent < 0 ? -layout->extent : layout->extent);
    size_t bytes = span > RDP_CHUNK_BYTES ? span : RDP_CHUNK_BYTES;
    return stride == 0 ? SIZE_MAX : stride > bytes ? 1 : bytes / stride;
}

int rdp_combine_staged(const redop_op *op, const void *in, void *inout, size_t count,
                       MPI_Datatype type)
{
    rdp_layout layout;
    rdp_margins margins;
    rdp_space in_space, inout_space;
    int status = op->kernel ? rdp_kernel_accept(op, type, &margins) : REDOP_SUCCESS;
    if (!status)
        status = rdp_layout_of(type, &layout);
    if (!status)
        status = rdp_locate(op->binding, in, count, &layout, &in_space);
    if (!status)
        status = rdp_locate(op->binding, inout, count, &layout, &inout_space);
    if (status)
        return status;

    bool on_host = in_space == RDP_SPACE_HOST && inout_space == RDP_SPACE_HOST;
    size_t step = on_host ? count : elements_per_chunk(&layout);
    for (size_t done = 0, now; done < count && !status; done += now) {
        now = count - done < step ? count - done : step;
        ptrdiff_t offset = (ptrdiff_t)done * (ptrdiff_t)layout.extent;
        status = combine_mirrors(op, rdp_displace(in, offset), rdp_displace(inout, offset), now,
                                 type, &layout);
    }
    return status;
}
