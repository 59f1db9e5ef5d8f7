/* Copies a datatype's own bytes to or from a device. */
#ifndef RDP_FIELDS_H
#define RDP_FIELDS_H

#include "devices/backend.h"
#include "devices/typemap.h"

/* rdp_typemap_copy as work on one of the binding's queues: no hole is written. */
int rdp_copy_fields(const rdp_binding *binding, void *queue, const rdp_typemap *map, void *to,
                    rdp_space to_space, const void *from, rdp_space from_space, size_t count);

#endif
