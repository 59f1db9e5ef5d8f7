#include "coll/merge/slots.h"

enum { SLOT_BYTES = 128 << 10 };

/* Runs are aligned, so no place is odd. An odd `where` is this much past an offset in the reader's
 * own slots, and so is not taken for one in the parcel either. */
enum { IN_THE_READERS = RDP_SHORT_SLOT_BYTES + 1 };

char *rdp_merge_slot(rdp_ring *ring, uint32_t round, size_t bytes)
{
    if (bytes > SLOT_BYTES)
        return NULL;
    if (!ring->merge_slots) {
        ring->merge_slots = rdp_shared_allocate((size_t)RDP_SLOTS * SLOT_BYTES);
        for (size_t i = 0; ring->merge_slots && i < RDP_SLOTS; i++)
            ring->held_merge_slots[i] = ring->merge_slots + i * SLOT_BYTES;
    }
    return ring->held_merge_slots[rdp_ring_slot_index(ring, round)];
}

uint64_t rdp_merge_slot_where(const rdp_ring *ring, uint32_t round, const char *run, size_t bytes)
{
    size_t index = rdp_ring_slot_index(ring, round);
    const char *held = ring->held_merge_slots[index];
    size_t offset = (uintptr_t)run - (uintptr_t)held;
    bool is_peers = held && held != ring->merge_slots + index * SLOT_BYTES && offset < SLOT_BYTES;
    return is_peers ? IN_THE_READERS + index * SLOT_BYTES + offset : rdp_place_of(run, bytes);
}

char *rdp_merge_slot_find(const rdp_ring *ring, int place, uint64_t where, size_t bytes)
{
    return where % 2 ? ring->merge_slots + (where - IN_THE_READERS)
                     : rdp_peer_map(ring->neighbours[place].peer, where, bytes);
}

void rdp_merge_slot_trade(rdp_ring *ring, uint32_t round, uint64_t where)
{
    ring->held_merge_slots[rdp_ring_slot_index(ring, round)] =
        rdp_merge_slot_find(ring, !ring->place, where, SLOT_BYTES);
}
