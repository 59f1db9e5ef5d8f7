/* Each chunk is cut into a slice for each rank, which combines it for all. Three stages overlap: in
 * one turn a rank posts its input for one chunk, combines its slice of the chunk before, and
 * collects the results of the one before that. A turn has a round for inputs and one for results.
 */
#include "coll/node.h"

size_t rdp_slice_length(const rdp_job *job, int ranks, size_t chunk)
{
    size_t sharers = job->collective == RDP_REDUCE_SCATTER_BLOCK ? 1 : (size_t)ranks;
    size_t done = chunk * job->chunk * sharers;
    if (done >= job->count)
        return 0;
    return rdp_min(job->chunk, (job->count - done + sharers - 1) / sharers);
}

rdp_slice rdp_slice_of(const rdp_job *job, int ranks, size_t chunk, size_t length, int rank)
{
    size_t size = job->folder->size;
    if (job->collective == RDP_REDUCE_SCATTER_BLOCK) {
        size_t done = chunk * job->chunk;
        return (rdp_slice){((size_t)rank * job->count + done) * size, done * size, length};
    }
    size_t first = rdp_min(chunk * job->chunk * (size_t)ranks + (size_t)rank * length, job->count);
    return (rdp_slice){first * size, first * size, rdp_min(length, job->count - first)};
}

static void post_input(rdp_node *node, const rdp_job *job, size_t chunk, size_t length,
                       uint64_t round)
{
    rdp_ring *ring = &node->ring;
    if (rdp_node_lend(node, job, round, RDP_EVERYONE))
        return;
    size_t size = job->folder->size, stride = length * size;
    char *post = rdp_ring_claim(ring, round, RDP_EVERYONE, stride * (size_t)ring->size);
    for (int rank = 0; rank < ring->size; rank++) {
        rdp_slice slice = rdp_slice_of(job, ring->size, chunk, length, rank);
        if (rank != ring->rank)
            rdp_node_fill(node, job, post + (size_t)rank * stride, job->in + slice.in,
                          slice.count * size);
    }
    rdp_node_publish(node, job, round);
}

static void combine_slice(rdp_node *node, const rdp_job *job, size_t chunk, size_t length,
                          uint64_t input_round, uint64_t result_round)
{
    rdp_ring *ring = &node->ring;
    size_t size = job->folder->size, stride = length * size;
    rdp_slice own = rdp_slice_of(job, ring->size, chunk, length, ring->rank);
    for (int rank = 0; rank < ring->size; rank++)
        node->sources[rank] =
            rank == ring->rank
                ? job->in + own.in
                : rdp_node_read(node, job, rank, input_round, stride * (size_t)ring->size,
                                (size_t)ring->rank * stride, own.in);

    if (job->out)
        rdp_fold(job->folder, node->sources, ring->size, job->out + own.out, own.count);
    if (job->out && job->collective != RDP_ALLREDUCE)
        return;
    int reader = job->collective == RDP_REDUCE ? job->root : RDP_EVERYONE;
    char *post = rdp_ring_claim(ring, result_round, reader, stride);
    if (job->out)
        rdp_node_fill(node, job, post, job->out + own.out, own.count * size);
    else
        rdp_fold(job->folder, node->sources, ring->size, post, own.count);
    rdp_node_publish(node, job, result_round);
}

/* Each rank starts with its neighbour, so that they do not all read one cache at once. */
static void collect(rdp_node *node, const rdp_job *job, size_t chunk, size_t length, uint64_t round)
{
    rdp_ring *ring = &node->ring;
    size_t size = job->folder->size;
    for (int step = 1; step < ring->size; step++) {
        int rank = (ring->rank + step) % ring->size;
        rdp_slice slice = rdp_slice_of(job, ring->size, chunk, length, rank);
        const char *result = rdp_node_read(node, job, rank, round, length * size, 0, 0);
        rdp_copy(job->folder, job->out + slice.out, result, slice.count * size);
    }
}

void rdp_node_slices(rdp_node *node, const rdp_job *job)
{
    rdp_ring *ring = &node->ring;
    bool collects = job->out && job->collective != RDP_REDUCE_SCATTER_BLOCK;
    size_t to_combine = 0, to_collect = 0;
    uint64_t last_input = 0;
    for (size_t turn = 0;; turn++) {
        size_t to_post = rdp_slice_length(job, ring->size, turn);
        if (!to_post && !to_combine && !to_collect)
            break;
        uint64_t inputs = ++ring->round, results = ++ring->round;
        if (to_post) {
            post_input(node, job, turn, to_post, inputs);
            last_input = inputs;
        }
        if (to_combine)
            combine_slice(node, job, turn - 1, to_combine, inputs - 2, results);
        if (to_collect && collects)
            collect(node, job, turn - 2, to_collect, results - 2);
        rdp_ring_finish(ring, results - 2);
        to_collect = to_combine;
        to_combine = to_post;
    }
    rdp_ring_finish(ring, ring->round);
    rdp_node_reclaim(node, job, last_input, RDP_EVERYONE);
}
