#include "coll/relay_buffers.h"
#include "core/runtime.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { FINAL_WAIT_MILLISECONDS = 10000 };

/* Relays whose communicator is gone, but whose buffer a peer still maps. It may not be freed before
 * they have all closed it, and freeing a communicator may not wait for them. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rdp_link lingering = RDP_LIST_INIT(lingering);

/* True if none is left. */
static bool sweep(void)
{
    pthread_mutex_lock(&lock);
    for (rdp_link *link = lingering.next, *next; link != &lingering; link = next) {
        next = link->next;
        rdp_relay *relay = RDP_MEMBER(link, rdp_relay, link);
        if (atomic_load(relay->importers) > 0)
            continue;
        rdp_list_remove(link);
        relay->backend->release(relay->index, RDP_SPACE_DEVICE, relay->buffers[relay->rank].bytes);
        rdp_segment_unmap(&relay->segment);
        free(relay);
    }
    bool empty = rdp_list_empty(&lingering);
    pthread_mutex_unlock(&lock);
    return empty;
}

/* A buffer that a slow peer still maps after this is left to the end of the process. */
static void sweep_at_finalize(void)
{
    for (int waited = 0; !sweep() && waited < FINAL_WAIT_MILLISECONDS; waited++)
        usleep(1000);
}

static void close_imports(rdp_node *node, rdp_relay *relay)
{
    for (int rank = 0; rank < relay->size; rank++) {
        struct rdp_relay_buffer *buffer = &relay->buffers[rank];
        if (rank == relay->rank || !buffer->bytes)
            continue;
        relay->backend->close_import(relay->index, &buffer->name, buffer->bytes);
        atomic_fetch_sub(&rdp_ring_head_of(&node->ring, rank)->importers, 1);
    }
}

void rdp_relay_leave(rdp_node *node, rdp_segment *segment)
{
    rdp_relay *relay = node->relay;
    if (!relay)
        return;
    node->relay = NULL;
    close_imports(node, relay);
    relay->segment = *segment;
    segment->base = NULL;
    pthread_mutex_lock(&lock);
    rdp_list_append(&lingering, &relay->link);
    pthread_mutex_unlock(&lock);
    sweep();
}

static rdp_relay *make_relay(rdp_node *node, rdp_folder *folder)
{
    const rdp_binding *binding = folder->op->binding;
    rdp_ring *ring = &node->ring;
    rdp_relay *relay = calloc(1, sizeof *relay + (size_t)ring->size * sizeof *relay->buffers);
    void *bytes = NULL;
    int status =
        relay
            ? binding->backend->allocate(binding->index, RDP_SPACE_DEVICE,
                                         RDP_RELAY_SLICES_BYTES + RDP_RELAY_BROADCAST_BYTES, &bytes)
            : RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory for a list of device buffers");
    if (status) {
        rdp_folder_note(folder, status);
        free(relay);
        return NULL;
    }
    relay->backend = binding->backend;
    relay->index = binding->index;
    relay->rank = ring->rank;
    relay->size = ring->size;
    relay->importers = &rdp_ring_head_of(ring, ring->rank)->importers;
    relay->buffers[ring->rank].bytes = bytes;
    return relay;
}

static bool any_rank(rdp_node *node, bool mine)
{
    rdp_folder vote = {.spoiled = mine};
    rdp_node_barrier(node, &vote);
    return vote.spoiled;
}

/* False on every rank if any cannot map another's buffer. */
static bool exchange_names(rdp_node *node, rdp_relay *relay)
{
    rdp_ring *ring = &node->ring;
    struct rdp_relay_buffer *own = &relay->buffers[ring->rank];
    if (any_rank(node, relay->backend->export_memory(relay->index, own->bytes, &own->name) != 0))
        return false;
    uint64_t round = ++ring->round;
    _Static_assert(sizeof own->name <= RDP_INLINE_BYTES, "a name fits a post");
    memcpy(rdp_ring_claim(ring, round, RDP_EVERYONE, sizeof own->name), &own->name,
           sizeof own->name);
    rdp_ring_publish(ring, round, 0);
    bool failed = false;
    for (int rank = 0; rank < ring->size && !failed; rank++) {
        struct rdp_relay_buffer *buffer = &relay->buffers[rank];
        if (buffer == own)
            continue;
        rdp_ring_await(ring, rank, round);
        memcpy(&buffer->name, rdp_ring_data(ring, rank, round, sizeof own->name), sizeof own->name);
        void *bytes;
        failed = relay->backend->import_memory(relay->index, &buffer->name, &bytes) != 0;
        if (!failed) {
            buffer->bytes = bytes;
            atomic_fetch_add(&rdp_ring_head_of(ring, rank)->importers, 1);
        }
    }
    rdp_ring_finish(ring, round);
    if (!any_rank(node, failed))
        return true;
    close_imports(node, relay);
    any_rank(node, false);
    return false;
}

static void set_up(rdp_node *node, rdp_folder *folder)
{
    sweep();
    rdp_relay *relay = make_relay(node, folder);
    rdp_node_barrier(node, folder);
    if (relay && !folder->spoiled) {
        node->relay_is_impossible = !exchange_names(node, relay);
        if (!node->relay_is_impossible) {
            node->relay = relay;
            rdp_at_finalize(RDP_STAGE_DEVICES, sweep_at_finalize);
            return;
        }
    }
    if (relay)
        relay->backend->release(relay->index, RDP_SPACE_DEVICE, relay->buffers[relay->rank].bytes);
    free(relay);
}

bool rdp_relay_suits(const rdp_node *node, const rdp_job *job)
{
    const rdp_folder *folder = job->folder;
    const rdp_binding *binding = folder->op->binding;
    const rdp_relay *relay = node->relay;
    return folder->resident && !node->relay_is_impossible &&
           folder->size <= rdp_relay_stride(node->ring.size) &&
           (!relay || (relay->backend == binding->backend && relay->index == binding->index));
}

bool rdp_relay_join(rdp_node *node, rdp_folder *folder)
{
    if (!rdp_node_compare_offers(node, &(rdp_offer){.kind = RDP_OFFER_DEVICE}))
        return false;
    rdp_ring_finish(&node->ring, node->ring.round);
    if (!node->relay)
        set_up(node, folder);
    return node->relay != NULL;
}
