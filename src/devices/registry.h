/* Device memory that the program has declared, for a kind that cannot tell whose a pointer is. */
#ifndef RDP_REGISTRY_H
#define RDP_REGISTRY_H

#include "devices/backend.h"

/* An rdp_backend's locate: memory that was never registered is the host's. */
int rdp_registry_locate(int index, const void *pointer, size_t bytes, rdp_space *space);

/* Declares memory of a device that is known to exist. redop_unregister_memory undoes it. */
int rdp_registry_add(int index, void *base, size_t bytes);

#endif
