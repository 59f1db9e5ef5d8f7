#include "coll/ring.h"

void rdp_ring_init(rdp_ring *ring, char *base, int rank, int size, uint64_t *finished_by,
                   rdp_idler *idler)
{
    size_t slot_bytes = rdp_ring_slot_bytes(size);
    *ring = (rdp_ring){.base = base,
                       .rank = rank,
                       .size = size,
                       .slot_mask = RDP_RING_DATA_BYTES / slot_bytes - 1,
                       .slot_bytes = slot_bytes,
                       .idler = idler,
                       .finished_by = finished_by};
}

static uint64_t await_one(rdp_ring *ring, int reader, uint64_t round)
{
    _Atomic uint64_t *finished = &rdp_ring_head_of(ring, reader)->finished;
    uint64_t *seen = &ring->finished_by[reader];
    for (unsigned looks = 0; *seen < round;) {
        *seen = atomic_load_explicit(finished, memory_order_acquire);
        if (*seen < round)
            rdp_idle(ring->idler, &looks);
    }
    return *seen;
}

void rdp_ring_await_finish(rdp_ring *ring, int reader, uint64_t round)
{
    if (reader != RDP_EVERYONE) {
        await_one(ring, reader, round);
        return;
    }
    uint64_t least = UINT64_MAX;
    for (int rank = 0; rank < ring->size; rank++) {
        uint64_t seen = rank == ring->rank ? UINT64_MAX : await_one(ring, rank, round);
        least = seen < least ? seen : least;
    }
    ring->finished_by_all = least;
}
