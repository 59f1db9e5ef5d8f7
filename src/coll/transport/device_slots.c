#include "coll/transport/device_slots.h"

#include <stdlib.h>

rdp_device_slots *rdp_device_slots_create(const rdp_binding *binding, int place, int size)
{
    const rdp_backend *backend = binding->backend;
    rdp_device_slots *slots = calloc(1, sizeof *slots + (size_t)size * sizeof *slots->buffers);
    void *bytes;
    if (!slots ||
        backend->allocate(binding->index, RDP_SPACE_DEVICE, RDP_DEVICE_SLOTS_BYTES, &bytes)) {
        free(slots);
        return NULL;
    }
    *slots = (rdp_device_slots){backend, binding->index, place, size};
    slots->buffers[place].bytes = bytes;
    if (backend->export_memory(binding->index, bytes, &slots->buffers[place].name)) {
        rdp_device_slots_destroy(slots);
        return NULL;
    }
    return slots;
}

bool rdp_device_slots_import(rdp_device_slots *slots, int place, const rdp_export *name)
{
    void *bytes;
    if (slots->backend->import_memory(slots->index, name, &bytes))
        return false;
    slots->buffers[place] = (struct rdp_device_buffer){bytes, *name};
    return true;
}

void rdp_device_slots_close(rdp_device_slots *slots)
{
    for (int place = 0; place < slots->size; place++) {
        struct rdp_device_buffer *buffer = &slots->buffers[place];
        if (place == slots->place || !buffer->bytes)
            continue;
        slots->backend->close_import(slots->index, &buffer->name, buffer->bytes);
        buffer->bytes = NULL;
    }
}

void rdp_device_slots_destroy(rdp_device_slots *slots)
{
    slots->backend->release(slots->index, RDP_SPACE_DEVICE, slots->buffers[slots->place].bytes);
    free(slots);
}
