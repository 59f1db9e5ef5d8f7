/* The relay's buffers. */
#ifndef RDP_RELAY_BUFFERS_H
#define RDP_RELAY_BUFFERS_H

#include "coll/relay.h"

/* Large, since ranks that share a device take turns on it and each wait costs a switch. A buffer
 * has a slice for each rank, and then the room for a broadcast. */
enum { RDP_RELAY_SLICES_BYTES = 32 << 20, RDP_RELAY_ALIGNMENT = 256 };

typedef struct rdp_relay {
    const rdp_backend *backend;
    int index;
    int rank, size;
    atomic_int *importers; /* of this rank's buffer; in the segment */
    rdp_segment segment;
    rdp_link link;
    struct rdp_relay_buffer {
        char *bytes;
        rdp_export name;
    } buffers[];
} rdp_relay;

static inline size_t rdp_relay_stride(int ranks)
{
    return (size_t)RDP_RELAY_SLICES_BYTES / RDP_RELAY_ALIGNMENT / (size_t)ranks *
           RDP_RELAY_ALIGNMENT;
}

#endif
