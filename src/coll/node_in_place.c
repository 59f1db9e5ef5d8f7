/* When every buffer is from redop_alloc, nothing goes through the rings: each rank combines a share
 * of the inputs where they are, and writes it straight into the results. */
#include "coll/node.h"

/* A block's result is still in the first-level cache when it is copied to the other ranks. */
enum { BLOCK_BYTES = 8192, CACHE_LINE = 64 };

static rdp_offer make_offer(rdp_node *node, const rdp_job *job)
{
    rdp_offer offer = {RDP_OFFER_NOTHING, {0, 0}, {0, 0}};
    bool scatters = job->collective == RDP_REDUCE_SCATTER_BLOCK;
    size_t bytes = job->count * job->folder->size;
    /* A scatter's result would overwrite input that the first rank is still reading. */
    if (job->folder->on_device || (scatters && job->in == job->out))
        return offer;
    offer.in =
        rdp_place_of(&node->views, job->in, bytes * (size_t)(scatters ? node->ring.size : 1));
    bool peers_write = job->out && !scatters;
    if (offer.in.id && peers_write)
        offer.out = rdp_place_of(&node->views, job->out, bytes);
    if (offer.in.id && (offer.out.id || !peers_write))
        offer.kind = RDP_OFFER_SHARED;
    return offer;
}

/* Reads the offers: each rank's input, and the results that this rank writes, its own first. */
static int gather_buffers(rdp_node *node, const rdp_job *job, char **outs)
{
    rdp_ring *ring = &node->ring;
    int out_count = 0;
    if (job->out)
        outs[out_count++] = job->out;
    for (int step = 0; step < ring->size; step++) {
        int rank = (ring->rank + step) % ring->size;
        rdp_offer offer;
        memcpy(&offer, rdp_ring_data(ring, rank, ring->round, sizeof offer), sizeof offer);
        node->sources[rank] = rdp_place_address(&node->views, offer.in);
        if (offer.out.id && step > 0)
            outs[out_count++] = rdp_place_address(&node->views, offer.out);
    }
    rdp_ring_finish(ring, ring->round);
    return out_count;
}

/* Shares start a whole number of cache lines apart, so that two ranks seldom write to one. */
static size_t share_start(const rdp_job *job, int rank, int ranks)
{
    size_t size = job->folder->size;
    size_t unit = CACHE_LINE / rdp_min(size & -size, CACHE_LINE);
    if (rank == ranks)
        return job->count;
    return rdp_share_start(job->count / unit, rank, ranks) * unit;
}

bool rdp_node_try_in_place(rdp_node *node, rdp_job *job)
{
    rdp_ring *ring = &node->ring;
    rdp_offer offer = make_offer(node, job);
    if (!rdp_node_compare_offers(node, &offer)) {
        if (job->in != job->out)
            job->lent = offer.in;
        return false;
    }
    char **outs = (char **)node->sources + ring->size;
    int out_count = gather_buffers(node, job, outs);

    size_t size = job->folder->size, first = 0, end = job->count;
    size_t input_first = (size_t)ring->rank * job->count;
    if (job->collective != RDP_REDUCE_SCATTER_BLOCK) {
        input_first = first = share_start(job, ring->rank, ring->size);
        end = share_start(job, ring->rank + 1, ring->size);
    }
    size_t block = out_count == 1 ? job->count : BLOCK_BYTES / size + (size > BLOCK_BYTES);
    size_t advance = input_first * size;
    for (size_t done = first; done < end; done += block) {
        size_t offset = done * size, now = rdp_min(block, end - done);
        for (int rank = 0; rank < ring->size; rank++)
            node->sources[rank] += advance;
        advance = now * size;
        rdp_fold(job->folder, node->sources, ring->size, outs[0] + offset, now);
        for (int i = 1; i < out_count; i++)
            rdp_copy_bytes(outs[i] + offset, outs[0] + offset, now * size);
    }
    rdp_node_barrier(node, job->folder);
    return true;
}
