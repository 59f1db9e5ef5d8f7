/* Copies data into a slot that another core will read.
 *
 * Between cores that share a cache, ordinary stores are fastest. Between chiplets or sockets each
 * one first has to take its line back from the reader, and stores that bypass the cache are twice
 * as fast. A virtual machine hides which it is, and moves its cores about, so now and then the
 * writer times one copy of each kind. The choice is its own: the reader cannot tell. */
#ifndef RDP_SLOT_COPY_H
#define RDP_SLOT_COPY_H

#include "coll/transport/bytes.h"

/* Shorter copies are too short to time, and gain nothing. */
enum { RDP_TIMED_COPY_BYTES = 4096 };

/* All zero at first. */
typedef struct rdp_copy_trials {
    unsigned copies; /* since the last trial */
    int leaning;     /* above 0: bypass the cache */
    double costs[2]; /* of a byte in this trial, by ordinary stores and past the cache */
} rdp_copy_trials;

void rdp_slot_copy_long(rdp_copy_trials *trials, char *to, const char *from, size_t bytes);

/* A core's own prefetcher takes about a page to get going on lines that another core has. */
static inline void rdp_fetch_ahead(const char *data, size_t bytes)
{
    for (size_t i = 0; i < bytes && i < RDP_PAGE_BYTES; i += 64)
        __builtin_prefetch(data + i);
}

static inline void rdp_claim_ahead(char *data, size_t bytes)
{
    for (size_t i = 0; i < bytes && i < RDP_PAGE_BYTES; i += 64)
#ifdef __x86_64__
        __asm__ volatile("prefetchw %0" : : "m"(data[i]));
#else
        __builtin_prefetch(data + i, 1);
#endif
}

/* A release store that follows orders the data, as it does after memcpy. */
static inline void rdp_slot_copy(rdp_copy_trials *trials, char *to, const char *from, size_t bytes)
{
    if (bytes < RDP_TIMED_COPY_BYTES) {
        rdp_claim_ahead(to, bytes);
        rdp_copy_bytes(to, from, bytes);
    } else {
        rdp_slot_copy_long(trials, to, from, bytes);
    }
}

#endif
