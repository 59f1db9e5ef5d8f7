#include "devices/mirror.h"

int rdp_locate(const rdp_binding *binding, const void *buffer, size_t count,
               const rdp_layout *layout, rdp_space *space)
{
    if (count == 0 || layout->size == 0) {
        *space = RDP_SPACE_HOST;
        return REDOP_SUCCESS;
    }
    ptrdiff_t offset;
    size_t bytes = rdp_layout_span(layout, count, &offset);
    return binding->backend->locate(binding->index, rdp_displace(buffer, offset), bytes, space);
}

static int transfer(const rdp_mirror *mirror, bool to_host)
{
    const rdp_binding *binding = mirror->binding;
    const rdp_backend *backend = binding->backend;
    int status = to_host
                     ? backend->copy(binding->index, binding->queue, mirror->copy, RDP_SPACE_HOST,
                                     mirror->original, RDP_SPACE_DEVICE, mirror->bytes)
                     : backend->copy(binding->index, binding->queue, mirror->original,
                                     RDP_SPACE_DEVICE, mirror->copy, RDP_SPACE_HOST, mirror->bytes);
    return status ? status : backend->wait(binding->index, binding->queue);
}

int rdp_mirror_open(rdp_mirror *mirror, const rdp_binding *binding, const void *buffer,
                    size_t count, const rdp_layout *layout, bool reads)
{
    *mirror = (rdp_mirror){.host = (void *)buffer, .binding = binding};
    rdp_space space;
    int status = rdp_locate(binding, buffer, count, layout, &space);
    if (status)
        return status;
    /* The caller's queue may still be filling host memory. */
    if (space == RDP_SPACE_HOST)
        return binding->backend->wait(binding->index, binding->queue);

    ptrdiff_t offset;
    mirror->bytes = rdp_layout_span(layout, count, &offset);
    mirror->original = rdp_displace(buffer, offset);
    /* The copy is aligned as the original is. */
    size_t skew = (uintptr_t)mirror->original % RDP_SCRATCH_ALIGNMENT;
    status = rdp_scratch_take(binding, RDP_SPACE_HOST, skew + mirror->bytes, &mirror->scratch);
    if (status)
        return status;
    mirror->copy = mirror->scratch->bytes + skew;
    mirror->host = rdp_displace(mirror->copy, -offset);
    if (reads || !rdp_layout_is_dense(layout))
        status = transfer(mirror, true);
    if (status)
        rdp_mirror_close(mirror);
    return status;
}

int rdp_mirror_store(const rdp_mirror *mirror)
{
    return mirror->scratch ? transfer(mirror, false) : REDOP_SUCCESS;
}

void rdp_mirror_close(rdp_mirror *mirror)
{
    rdp_scratch_give_back(mirror->scratch);
    mirror->scratch = NULL;
}
