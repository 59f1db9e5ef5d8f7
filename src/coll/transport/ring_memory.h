/* A ring's memory, from its allocation to the departure of the last peer that reads it. All of this
 * is local. */
#ifndef RDP_RING_MEMORY_H
#define RDP_RING_MEMORY_H

#include "coll/transport/ring.h"

/* A ring that no peer knows of yet. NULL if there is no shared memory for it. */
rdp_ring *rdp_ring_create(void);

/* Makes room for `size` places, and forgets any earlier ones. False if there is no memory. */
bool rdp_ring_seat(rdp_ring *ring, int place, int size);

/* Maps the head of another place's ring. */
bool rdp_ring_meet(rdp_ring *ring, int place, const rdp_owner *owner, rdp_place head);

/* Where this rank's long slots are, which it allocates the first time. 0 if there is no room. */
rdp_place rdp_ring_offer_long_slots(rdp_ring *ring);
bool rdp_ring_map_long_slots(rdp_ring *ring, int place, rdp_place slots);
void rdp_ring_drop_long_slots(rdp_ring *ring);

/* Tells the peers that this rank makes no more calls. The memory goes once all of the ring's
 * visitors have left too. NULL is a no-op. */
void rdp_ring_leave(rdp_ring *ring);

#endif
