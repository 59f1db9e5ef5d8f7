#include "coll/engine/buffers.h"
#include "coll/engine/message_step.h"

enum { BOX_BYTES = RDP_INBOX_BYTES + RDP_OUTBOX_BYTES, NODE_BUFFER_BYTES = 128 << 10 };

_Static_assert(2 * RDP_MAX_FAST_ELEMENT + RDP_MAX_LANES * NODE_BUFFER_BYTES <=
                   RDP_NODE_WORKSPACE_BYTES,
               "a node's buffers fit the workspace");
_Static_assert((BOX_BYTES + RDP_NETWORK_SEGMENT_BYTES) * RDP_NETWORK_LANES <=
                   RDP_NETWORK_WORKSPACE_BYTES,
               "the network's buffers fit the workspace");

static size_t segment_bytes(const rdp_engine *engine, const rdp_plan *plan)
{
    return rdp_divide_up(plan->longest * engine->job->shape.size, RDP_SCRATCH_ALIGNMENT) *
           RDP_SCRATCH_ALIGNMENT;
}

bool rdp_buffers_borrow(rdp_engine *engine, const rdp_plan *plan)
{
    const rdp_binding *binding = engine->job->combiner.op->binding;
    size_t lanes = (size_t)plan->lanes, with_boxes = plan->by_messages ? lanes : 0;
    size_t bytes = (lanes + 1) * segment_bytes(engine, plan) + with_boxes * RDP_LANDING_BYTES;
    bool takes = false;
    if (rdp_scratch_take(binding, RDP_SPACE_DEVICE, bytes, &engine->device_memory) ||
        rdp_scratch_take(binding, RDP_SPACE_HOST, RDP_CHUNK_BYTES + with_boxes * BOX_BYTES,
                         &engine->pinned_memory)) {
        rdp_buffers_give_back(engine);
        return false;
    }
    if (plan->by_messages && binding->backend->mpi_takes_device_memory)
        rdp_note(&engine->job->combiner, binding->backend->mpi_takes_device_memory(&takes));
    engine->mpi_takes_device_memory = takes;
    return true;
}

void rdp_buffers_give_back(rdp_engine *engine)
{
    rdp_scratch_give_back(engine->pinned_memory);
    rdp_scratch_give_back(engine->device_memory);
    engine->pinned_memory = engine->device_memory = NULL;
    engine->mpi_takes_device_memory = false;
}

static char *take(char **memory, size_t bytes)
{
    char *taken = *memory;
    *memory += bytes;
    return taken;
}

void rdp_buffers_assign(rdp_engine *engine)
{
    const rdp_plan *plan = engine->plan;
    rdp_combiner *combiner = &engine->job->combiner;
    char *host = rdp_engine_scratch(engine->team) +
                 (plan->by_messages ? RDP_NODE_WORKSPACE_BYTES : 2 * RDP_MAX_FAST_ELEMENT);
    char *device = NULL;
    if (engine->device_memory) {
        device = engine->device_memory->bytes;
        host = engine->pinned_memory->bytes;
        combiner->space = RDP_SPACE_DEVICE;
        combiner->spare = take(&device, segment_bytes(engine, plan));
        combiner->pinned = take(&host, RDP_CHUNK_BYTES);
    }
    for (rdp_lane *lane = engine->lanes; lane < engine->lanes + plan->lanes; lane++) {
        lane->buffer =
            device ? take(&device, segment_bytes(engine, plan))
                   : take(&host, plan->by_messages ? RDP_NETWORK_SEGMENT_BYTES : NODE_BUFFER_BYTES);
        if (!plan->by_messages)
            continue;
        lane->inbox = take(&host, RDP_INBOX_BYTES);
        lane->outbox = take(&host, RDP_OUTBOX_BYTES);
        lane->landing = device ? take(&device, RDP_LANDING_BYTES) : NULL;
    }
}
