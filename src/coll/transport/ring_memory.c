#include "coll/transport/ring_memory.h"
#include "coll/transport/device_slots.h"
#include "core/runtime.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SURVIVORS_A_SWEEP = 8, FINAL_WAIT_MILLISECONDS = 10000 };

/* Rings whose communicator is gone, but which a peer may still read: freeing a communicator may not
 * wait for that. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rdp_link lingering = RDP_LIST_INIT(lingering);
static atomic_int lingering_device_slots;

static void destroy(rdp_ring *ring)
{
    if (ring->device_slots) {
        rdp_device_slots_destroy(ring->device_slots);
        lingering_device_slots--;
    }
    if (ring->neighbours)
        rdp_ring_drop_long_slots(ring);
    if (ring->merge_slots)
        rdp_shared_release(ring->merge_slots);
    rdp_shared_release(ring->own);
    free(ring->neighbours);
    free(ring);
}

/* Survivors go to the back, so successive sweeps reach them all. */
static void sweep(void)
{
    rdp_link dead = RDP_LIST_INIT(dead);
    pthread_mutex_lock(&lock);
    rdp_link *link = lingering.next;
    for (int survivors = 0; survivors < MAX_SURVIVORS_A_SWEEP && link != &lingering;) {
        rdp_ring *ring = RDP_MEMBER(link, rdp_ring, link);
        link = link->next;
        bool survives = atomic_load(&ring->own->departures) < ring->visitors;
        survivors += survives;
        rdp_list_remove(&ring->link);
        rdp_list_append(survives ? &lingering : &dead, &ring->link);
    }
    pthread_mutex_unlock(&lock);
    for (rdp_link *next, *each = dead.next; each != &dead; each = next) {
        next = each->next;
        destroy(RDP_MEMBER(each, rdp_ring, link));
    }
}

/* A device buffer may not be freed before its importers close it. One that a slow peer still maps
 * after this is left to the end of the process. */
static void sweep_at_finalize(void)
{
    sweep();
    for (int waited = 0; lingering_device_slots > 0 && waited < FINAL_WAIT_MILLISECONDS; waited++) {
        usleep(1000);
        sweep();
    }
}

rdp_ring *rdp_ring_create(void)
{
    sweep();
    rdp_ring *ring = calloc(1, sizeof *ring);
    rdp_ring_head *head = ring ? rdp_shared_allocate(sizeof *head) : NULL;
    if (!head) {
        free(ring);
        return NULL;
    }
    memset(head->lanes, 0, sizeof *head - offsetof(rdp_ring_head, lanes));
    ring->own = head;
    return ring;
}

static void forget_neighbours(rdp_ring *ring)
{
    for (int place = 0; place < ring->size; place++) {
        rdp_neighbour *neighbour = &ring->neighbours[place];
        if (!neighbour->peer)
            continue;
        if (neighbour->head && ring->visitors)
            atomic_fetch_add(&neighbour->head->departures, 1);
        rdp_peer_close(neighbour->peer);
        *neighbour = (rdp_neighbour){0};
    }
}

bool rdp_ring_seat(rdp_ring *ring, int place, int size)
{
    forget_neighbours(ring);
    free(ring->neighbours);
    ring->neighbours = size <= UINT16_MAX ? calloc((size_t)size, sizeof *ring->neighbours) : NULL;
    ring->place = place;
    ring->size = ring->neighbours ? size : 0;
    if (ring->neighbours)
        ring->neighbours[place].head = ring->own;
    return ring->neighbours != NULL;
}

bool rdp_ring_meet(rdp_ring *ring, int place, const rdp_owner *owner, rdp_place head)
{
    rdp_neighbour *neighbour = &ring->neighbours[place];
    neighbour->peer = rdp_peer_open(owner);
    if (neighbour->peer)
        neighbour->head = (rdp_ring_head *)rdp_peer_map(neighbour->peer, head, sizeof *ring->own);
    return neighbour->head != NULL;
}

rdp_place rdp_ring_offer_long_slots(rdp_ring *ring)
{
    char **slots = &ring->neighbours[ring->place].long_slots;
    if (!*slots)
        *slots = rdp_shared_allocate(RDP_LONG_SLOTS_BYTES);
    return *slots ? rdp_place_of(*slots, RDP_LONG_SLOTS_BYTES) : 0;
}

bool rdp_ring_map_long_slots(rdp_ring *ring, int place, rdp_place slots)
{
    rdp_neighbour *neighbour = &ring->neighbours[place];
    neighbour->long_slots =
        slots ? rdp_peer_map(neighbour->peer, slots, RDP_LONG_SLOTS_BYTES) : NULL;
    return neighbour->long_slots != NULL;
}

void rdp_ring_drop_long_slots(rdp_ring *ring)
{
    char **slots = &ring->neighbours[ring->place].long_slots;
    if (*slots)
        rdp_shared_release(*slots);
    *slots = NULL;
}

void rdp_ring_leave(rdp_ring *ring)
{
    if (!ring)
        return;
    atomic_store_explicit(&ring->own->ended, UINT64_MAX, memory_order_release);
    if (ring->device_slots) {
        rdp_device_slots_close(ring->device_slots);
        lingering_device_slots++;
        rdp_at_finalize(RDP_STAGE_DEVICES, sweep_at_finalize);
    }
    forget_neighbours(ring);
    pthread_mutex_lock(&lock);
    rdp_list_append(&lingering, &ring->link);
    pthread_mutex_unlock(&lock);
    sweep();
}
