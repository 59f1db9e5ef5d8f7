/* Chunks flow towards the root, and each rank on the way combines its own with its children's. A
 * subtree is always a run of neighbouring ranks, which keeps the order for any root. */
#include "coll/node.h"

static void add_member(rdp_family *family, int rank)
{
    int place = family->member_count++;
    for (; place > 0 && family->members[place - 1] > rank; place--)
        family->members[place] = family->members[place - 1];
    family->members[place] = rank;
}

/* A run is cut into parts. Its head heads the part that it is in, and is the parent of the first
 * rank of each other part. */
static void place_in_tree(rdp_family *family, int rank, int size)
{
    int head = family->root;
    for (int first = 0, length = size; length > 1;) {
        int parts = length < RDP_TREE_RADIX ? length : RDP_TREE_RADIX;
        int own_first = first, own_end = first, own_head = head;
        for (int part = 0; part < parts; part++) {
            int start = first + (int)rdp_share_start((size_t)length, part, parts);
            int end = first + (int)rdp_share_start((size_t)length, part + 1, parts);
            int part_head = start <= head && head < end ? head : start;
            if (rank == head && part_head != head)
                add_member(family, part_head);
            if (rank == part_head && part_head != head)
                family->parent = head;
            if (start <= rank && rank < end) {
                own_first = start;
                own_end = end;
                own_head = part_head;
            }
        }
        first = own_first;
        length = own_end - own_first;
        head = own_head;
    }
}

static void place_in_chain(rdp_family *family, int rank, int size)
{
    if (rank != family->root)
        family->parent = rank < family->root ? rank + 1 : rank - 1;
    if (rank <= family->root && rank > 0)
        add_member(family, rank - 1);
    if (rank >= family->root && rank < size - 1)
        add_member(family, rank + 1);
}

static const rdp_family *family_for(rdp_node *node, rdp_node_algorithm shape, int root)
{
    rdp_family *family = &node->family;
    if (family->member_count > 0 && family->shape == shape && family->root == root)
        return family;
    *family = (rdp_family){.shape = shape, .root = root, .parent = -1};
    add_member(family, node->ring.rank);
    if (shape == RDP_NODE_CHAIN)
        place_in_chain(family, node->ring.rank, node->ring.size);
    else
        place_in_tree(family, node->ring.rank, node->ring.size);
    return family;
}

static void pass_up(rdp_node *node, const rdp_job *job, const rdp_family *family, size_t offset,
                    size_t count)
{
    rdp_ring *ring = &node->ring;
    size_t bytes = count * job->folder->size;
    uint64_t round = ++ring->round;
    if (family->member_count == 1) {
        rdp_node_post_input(node, job, round, family->parent, offset, bytes);
    } else {
        bool at_root = family->parent < 0;
        char *out =
            at_root ? job->out + offset : rdp_ring_claim(ring, round, family->parent, bytes);
        for (int i = 0; i < family->member_count; i++) {
            int rank = family->members[i];
            node->sources[i] = rank == ring->rank
                                   ? job->in + offset
                                   : rdp_node_read(node, job, rank, round, bytes, 0, offset);
        }
        rdp_fold(job->folder, node->sources, family->member_count, out, count);
        if (!at_root)
            rdp_node_publish(node, job, round);
    }
    rdp_ring_finish(ring, round);
}

void rdp_node_tree(rdp_node *node, const rdp_job *job, rdp_node_algorithm shape)
{
    const rdp_family *family = family_for(node, shape, job->root);
    for (size_t done = 0; done < job->count; done += job->chunk) {
        size_t offset = done * job->folder->size, now = rdp_min(job->chunk, job->count - done);
        pass_up(node, job, family, offset, now);
        if (job->collective == RDP_ALLREDUCE) {
            rdp_job down = {.root = job->root,
                            .in = job->out + offset,
                            .out = job->out + offset,
                            .count = now,
                            .chunk = now,
                            .folder = job->folder};
            rdp_node_broadcast(node, &down, 0, now);
        }
    }
    if (family->member_count == 1 && job->collective == RDP_REDUCE)
        rdp_node_reclaim(node, job, node->ring.round, family->parent);
}
