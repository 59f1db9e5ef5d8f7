/* Slots for a ring's data in device memory, which the node's other ranks map. The program's own
 * buffers are never mapped: a mapping costs milliseconds, and one that was kept would outlive the
 * program's free. */
#ifndef RDP_DEVICE_SLOTS_H
#define RDP_DEVICE_SLOTS_H

#include "devices/backend.h"

/* Large, since ranks that share a device take turns on it and each wait costs a switch. */
enum { RDP_DEVICE_SLOTS_BYTES = 32 << 20, RDP_DEVICE_SLOTS = 2 };

typedef struct rdp_device_slots {
    const rdp_backend *backend;
    int index;
    int place, size;
    struct rdp_device_buffer {
        char *bytes;
        rdp_export name;
    } buffers[];
} rdp_device_slots;

/* Makes this rank's, with its name. NULL if the device has no room, or cannot share. */
rdp_device_slots *rdp_device_slots_create(const rdp_binding *binding, int place, int size);

bool rdp_device_slots_import(rdp_device_slots *slots, int place, const rdp_export *name);

/* Every rank closes its imports before any destroys its own. */
void rdp_device_slots_close(rdp_device_slots *slots);
void rdp_device_slots_destroy(rdp_device_slots *slots);

#endif
