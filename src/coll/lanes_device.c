#include "coll/lanes_device.h"
#include "devices/scratch.h"

static int equip(const rdp_binding *binding, bool mpi_takes_device_memory, size_t bytes,
                 rdp_lane *lane)
{
    int status = rdp_scratch_take(binding, RDP_SPACE_DEVICE, bytes, &lane->device);
    if (!status)
        status = rdp_scratch_make_queue(lane->device);
    if (!status && !mpi_takes_device_memory)
        status = rdp_scratch_take(binding, RDP_SPACE_HOST, bytes, &lane->pinned);
    return status;
}

void rdp_lanes_equip(rdp_lanes *lanes, int count)
{
    rdp_folder *folder = lanes->folder;
    const rdp_binding *binding = folder->op->binding;
    bool takes = false;
    int status = REDOP_SUCCESS;
    if (folder->resident && binding->backend->mpi_takes_device_memory)
        status = binding->backend->mpi_takes_device_memory(&takes);
    size_t bytes = 2 * lanes->segment_bytes;
    for (rdp_lane *lane = lanes->lanes; lane < lanes->lanes + count && !status; lane++) {
        if (folder->resident)
            status = equip(binding, takes, bytes, lane);
        else if (bytes > RDP_LANE_BYTES)
            status = rdp_scratch_take(binding, RDP_SPACE_HOST, bytes, &lane->staging);
    }
    if (status) {
        rdp_folder_note(folder, status);
        folder->resident = false;
        rdp_lanes_unequip(lanes);
    }
}

void rdp_lanes_unequip(rdp_lanes *lanes)
{
    for (rdp_lane *lane = lanes->lanes + RDP_LANE_COUNT; lane-- > lanes->lanes;) {
        rdp_scratch_give_back(lane->staging);
        rdp_scratch_give_back(lane->pinned);
        rdp_scratch_give_back(lane->device);
        lane->staging = lane->pinned = lane->device = NULL;
    }
}

static void queue_copy(rdp_folder *folder, const rdp_lane *lane, char *to, rdp_space to_space,
                       const char *from, rdp_space from_space, size_t first, size_t end)
{
    const rdp_binding *binding = folder->op->binding;
    size_t offset = first * folder->size;
    if (first < end && !folder->spoiled)
        rdp_folder_note(folder, binding->backend->copy(binding->index, lane->device->queue,
                                                       to + offset, to_space, from + offset,
                                                       from_space, (end - first) * folder->size));
}

void rdp_lane_stage_sends(rdp_lanes *lanes, rdp_lane *lane)
{
    for (const rdp_transfer *out = lane->step.sends; lane->pinned && out < lane->step.sends + 2;
         out++)
        queue_copy(lanes->folder, lane, lane->pinned->bytes, RDP_SPACE_HOST, lane->data,
                   RDP_SPACE_DEVICE, out->first, out->end);
}

/* A device lane always works on its own copy of the input, so operands arrive in `incoming`. */
void rdp_lane_absorb_receives(rdp_lanes *lanes, rdp_lane *lane)
{
    rdp_folder *folder = lanes->folder;
    const rdp_step *step = &lane->step;
    for (const rdp_transfer *in = step->receives; lane->pinned && in < step->receives + 2; in++)
        queue_copy(folder, lane, lane->landing, RDP_SPACE_DEVICE,
                   lane->pinned->bytes + lanes->segment_bytes, RDP_SPACE_HOST, in->first, in->end);
    if (!step->combines || step->first == step->end || folder->spoiled)
        return;

    const rdp_binding *binding = folder->op->binding;
    const rdp_kernel *kernel = folder->op->kernel;
    char *own = lane->work + step->first * folder->size;
    char *other = lane->landing + step->first * folder->size;
    const void *operands[] = {step->is_lower ? own : other, step->is_lower ? other : own};
    /* A pointer form writes to its right operand. */
    char *out = step->is_lower && !rdp_kernel_by_value(kernel) ? other : own;
    rdp_folder_note(folder,
                    binding->backend->fold(binding->index, lane->device->queue, binding->program,
                                           kernel, operands, 2, out, step->end - step->first));
    if (out != own)
        queue_copy(folder, lane, lane->work, RDP_SPACE_DEVICE, lane->landing, RDP_SPACE_DEVICE,
                   step->first, step->end);
}
