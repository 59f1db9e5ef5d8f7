/* Copies data into a slot that another core will read.
 *
 * Between cores that share a cache, ordinary stores are fastest. Between chiplets or sockets each
 * one first has to take its line back from the reader, and stores that bypass the cache are twice
 * as fast. A virtual machine hides which it is, and moves its cores about, so now and then the
 * courier times one copy of each kind. The choice is its own: the reader cannot tell. */
#ifndef RDP_COURIER_H
#define RDP_COURIER_H

#include "coll/bytes.h"

/* Shorter copies are too short to time, and gain nothing. */
enum { RDP_COURIER_MIN_BYTES = 8192 };

/* All zero at first. */
typedef struct rdp_courier {
    unsigned copies;
    int leaning;          /* above 0: bypass the cache */
    double ordinary_cost; /* of a byte, in the last trial */
} rdp_courier;

void rdp_courier_copy_long(rdp_courier *courier, char *to, const char *from, size_t bytes);

/* A release store that follows orders the data, as it does after memcpy. */
static inline void rdp_courier_copy(rdp_courier *courier, char *to, const char *from, size_t bytes)
{
    if (bytes < RDP_COURIER_MIN_BYTES)
        rdp_copy_bytes(to, from, bytes);
    else
        rdp_courier_copy_long(courier, to, from, bytes);
}

#endif
