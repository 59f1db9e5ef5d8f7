/* The steps that the node's algorithms share, and the two simplest of them. */
#include "coll/node.h"

bool rdp_node_compare_offers(rdp_node *node, const rdp_offer *offer)
{
    rdp_ring *ring = &node->ring;
    uint64_t round = ++ring->round;
    memcpy(rdp_ring_claim(ring, round, RDP_EVERYONE, sizeof *offer), offer, sizeof *offer);
    rdp_ring_publish(ring, round, 0);
    bool alike = offer->kind != RDP_OFFER_NOTHING;
    for (int rank = 0; rank < ring->size && alike; rank++) {
        rdp_ring_await(ring, rank, round);
        rdp_offer other;
        memcpy(&other, rdp_ring_data(ring, rank, round, sizeof other), sizeof other);
        alike = other.kind == offer->kind;
    }
    if (!alike)
        rdp_ring_finish(ring, round);
    return alike;
}

void rdp_node_barrier(rdp_node *node, rdp_folder *folder)
{
    rdp_ring *ring = &node->ring;
    uint64_t round = ++ring->round;
    rdp_ring_claim(ring, round, RDP_EVERYONE, 0);
    rdp_ring_publish(ring, round, folder->spoiled ? RDP_POST_SPOILED : 0);
    for (int rank = 0; rank < ring->size; rank++)
        if (rank != ring->rank && (rdp_ring_await(ring, rank, round) & RDP_POST_SPOILED))
            folder->spoiled = true;
    rdp_ring_finish(ring, round);
}

void rdp_node_broadcast(rdp_node *node, const rdp_job *job, size_t first, size_t end)
{
    rdp_ring *ring = &node->ring;
    size_t size = job->folder->size;
    for (size_t done = 0; done < job->count; done += job->chunk) {
        size_t now = rdp_min(job->chunk, job->count - done);
        uint64_t round = ++ring->round;
        size_t from = first > done ? first : done, to = rdp_min(end, done + now);
        if (ring->rank == job->root) {
            rdp_node_post_input(node, job, round, RDP_EVERYONE, done * size, now * size);
        } else if (from < to) {
            const char *data =
                rdp_node_read(node, job, job->root, round, now * size, (from - done) * size, 0);
            rdp_copy(job->folder, job->out + (from - first) * size, data, (to - from) * size);
        }
        rdp_ring_finish(ring, round);
    }
}

/* Each chunk is posted one turn before it is combined, so that no rank waits for a copy. */
void rdp_node_exchange(rdp_node *node, const rdp_job *job)
{
    rdp_ring *ring = &node->ring;
    size_t size = job->folder->size;
    rdp_node_post_input(node, job, ring->round + 1, RDP_EVERYONE, 0,
                        rdp_min(job->chunk, job->count) * size);
    for (size_t done = 0; done < job->count; done += job->chunk) {
        size_t now = rdp_min(job->chunk, job->count - done), next = done + now;
        size_t offset = done * size;
        uint64_t round = ++ring->round;
        if (next < job->count)
            rdp_node_post_input(node, job, round + 1, RDP_EVERYONE, next * size,
                                rdp_min(job->chunk, job->count - next) * size);
        for (int rank = 0; rank < ring->size; rank++)
            node->sources[rank] =
                rank == ring->rank ? job->in + offset
                                   : rdp_node_read(node, job, rank, round, now * size, 0, offset);
        rdp_fold(job->folder, node->sources, ring->size, job->out + offset, now);
        rdp_ring_finish(ring, round);
    }
    rdp_node_reclaim(node, job, ring->round, RDP_EVERYONE);
}

void rdp_node_run(rdp_node *node, const rdp_job *job, rdp_node_algorithm algorithm)
{
    if (algorithm == RDP_NODE_EXCHANGE)
        rdp_node_exchange(node, job);
    else if (algorithm == RDP_NODE_SLICES)
        rdp_node_slices(node, job);
    else
        rdp_node_tree(node, job, algorithm);
}
