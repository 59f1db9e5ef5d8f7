#include "coll/transport/ring.h"

#include <string.h>

static bool is_done_with(rdp_ring *ring, int reader, int lane, const rdp_use *use)
{
    rdp_neighbour *neighbour = &ring->neighbours[reader];
    if (neighbour->ended >= use->call)
        return true;
    if (use->call == ring->call) {
        if (neighbour->finished_call != use->call)
            memset(neighbour->finished, 0, sizeof neighbour->finished);
        neighbour->finished_call = use->call;
        if (neighbour->finished[lane] > use->round)
            return true;
        uint64_t finished =
            atomic_load_explicit(&neighbour->head->lanes[lane].finished, memory_order_acquire);
        if (finished >> 32 == (uint32_t)use->call)
            neighbour->finished[lane] = (uint32_t)finished;
        if (neighbour->finished[lane] > use->round)
            return true;
    }
    neighbour->ended = atomic_load_explicit(&neighbour->head->ended, memory_order_acquire);
    return neighbour->ended >= use->call;
}

int rdp_ring_find_reader(rdp_ring *ring, int lane, const rdp_use *use)
{
    for (int i = 0; i < use->reader_count; i++)
        if (!is_done_with(ring, use->readers[i], lane, use))
            return use->readers[i];
    for (int place = 0; use->reader_count == RDP_EVERYONE && place < ring->size; place++)
        if (place != ring->place && !is_done_with(ring, place, lane, use))
            return place;
    return -1;
}

void rdp_ring_refuse(rdp_ring *ring, uint64_t call)
{
    ring->has_refused = true;
    atomic_store(&ring->own->refusal, 2 * call);
}

bool rdp_ring_refusal_counts(rdp_ring *ring)
{
    ring->has_refused = false;
    uint64_t refusal = atomic_exchange(&ring->own->refusal, 0);
    if (refusal % 2)
        atomic_store_explicit(&ring->own->ended, refusal / 2, memory_order_release);
    return refusal % 2;
}

static bool has_refused(rdp_ring *ring, rdp_ring_head *head)
{
    enum { PATIENT_SECONDS = 2 };
    uint64_t refusal = atomic_load(&head->refusal);
    if (refusal / 2 != ring->call || refusal % 2)
        return refusal / 2 == ring->call;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (ring->refusal_seen != ring->call)
        ring->refusal_seen_at = now.tv_sec;
    ring->refusal_seen = ring->call;
    return now.tv_sec - ring->refusal_seen_at > PATIENT_SECONDS &&
           atomic_compare_exchange_strong(&head->refusal, &refusal, refusal + 1);
}

bool rdp_ring_is_lost(rdp_ring *ring, int place)
{
    rdp_ring_head *head = ring->neighbours[place].head;
    return has_refused(ring, head) ||
           atomic_load_explicit(&head->ended, memory_order_acquire) >= ring->call ||
           (atomic_load_explicit(&head->call, memory_order_acquire) == ring->call &&
            atomic_load_explicit(&head->first_stamp, memory_order_acquire) != ring->first_stamp);
}

int rdp_ring_borrower(rdp_ring *ring)
{
    for (int lane = 0; lane < RDP_MAX_LANES; lane++) {
        for (rdp_use *use = ring->uses[lane].posts; use < ring->uses[lane].posts + RDP_POSTS;
             use++) {
            int reader = use->lent ? rdp_ring_reader_of(ring, lane, use) : -1;
            /* One whose call was refused reads nothing, and says so only at its next. */
            if (reader >= 0 && has_refused(ring, ring->neighbours[reader].head))
                ring->neighbours[reader].ended = ring->call;
            if (reader >= 0)
                return reader;
            use->lent = false;
        }
    }
    return -1;
}
