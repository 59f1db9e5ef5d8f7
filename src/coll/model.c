#include "coll/model.h"
#include "coll/tuning.h"

/* Picoseconds. */
enum {
    FLAG = 150000,     /* a flag going from one core to another */
    POLL = 25000,      /* each further flag that a rank reads at the same time */
    STREAM = 25,       /* a byte read or written by a core */
    MESSAGE = 3000000, /* a message between nodes */
    WIRE = 100,        /* a byte sent or received */
};

/* Longer vectors change no choice, and must not overflow the sums. */
#define MAX_BYTES ((uint64_t)1 << 32)
#define IMPOSSIBLE UINT64_MAX

static uint64_t levels(uint64_t ranks, uint64_t radix)
{
    uint64_t count = 0;
    for (uint64_t reach = 1; reach < ranks; reach *= radix)
        count++;
    return count;
}

/* The first chunk is pure delay and each chunk costs a flag. Four chunks measured best. */
size_t rdp_pipeline_chunk(size_t count, size_t size, int ranks)
{
    size_t bytes = 4096, most = rdp_ring_slot_bytes(ranks);
    while (bytes < most && 4 * bytes < count * size)
        bytes *= 2;
    return size < bytes ? bytes / size : 1;
}

static size_t slice_chunk(size_t count, size_t size, int ranks)
{
    size_t room = rdp_ring_slot_bytes(ranks) / (size_t)ranks;
    if (room >= 64 && 64 % size == 0)
        room -= room % 64;
    return rdp_min(rdp_pipeline_chunk(count, size, ranks), room / size);
}

static uint64_t node_cost(const rdp_node_plan *plan, rdp_node_algorithm algorithm, uint64_t ranks,
                          size_t chunk)
{
    bool to_all = plan->collective == RDP_ALLREDUCE;
    uint64_t bytes = rdp_min(plan->count * plan->size, MAX_BYTES);
    uint64_t chunk_bytes = rdp_min(chunk * plan->size, bytes);
    uint64_t rounds = (bytes + chunk_bytes - 1) / chunk_bytes;
    uint64_t depth = levels(ranks, RDP_TREE_RADIX);
    uint64_t children = rdp_min(ranks - 1, depth * (RDP_TREE_RADIX - 1));
    uint64_t hop = FLAG + 2 * STREAM * chunk_bytes;
    switch (algorithm) {
    case RDP_NODE_TREE:
        return (to_all ? rounds * (depth + 1) : depth) * hop + rounds * children * POLL +
               (children + (to_all ? 4 : 2)) * STREAM * bytes;
    case RDP_NODE_CHAIN:
        return to_all ? IMPOSSIBLE : (ranks - 1) * hop + rounds * POLL + 3 * STREAM * bytes;
    case RDP_NODE_EXCHANGE:
        return to_all ? FLAG + rounds * (ranks - 1) * POLL + (ranks + 3) * STREAM * bytes
                      : IMPOSSIBLE;
    default:
        return 2 * FLAG + 2 * (rounds + ranks - 1) / ranks * (ranks - 1) * POLL +
               (5 * ranks - (to_all ? 1 : 3)) * STREAM * bytes / ranks;
    }
}

void rdp_plan_node(rdp_node_plan *plan, int ranks, int forced)
{
    size_t piped = rdp_pipeline_chunk(plan->count, plan->size, ranks);
    size_t sliced = slice_chunk(plan->count, plan->size, ranks);
    plan->algorithm = RDP_NODE_SLICES;
    plan->chunk = sliced;
    if (plan->collective == RDP_REDUCE_SCATTER_BLOCK)
        return;
    uint64_t best = IMPOSSIBLE;
    for (int algorithm = 0; algorithm < RDP_NODE_ALGORITHMS; algorithm++) {
        size_t chunk = algorithm == RDP_NODE_SLICES ? sliced : piped;
        uint64_t cost = chunk ? node_cost(plan, algorithm, (uint64_t)ranks, chunk) : IMPOSSIBLE;
        if (algorithm == forced && cost != IMPOSSIBLE)
            cost = 0;
        if (cost < best) {
            best = cost;
            plan->algorithm = algorithm;
            plan->chunk = chunk;
        }
    }
}

rdp_network_algorithm rdp_plan_network(bool to_all, size_t bytes, int members, int forced)
{
    if (forced != RDP_AUTO)
        return forced;
    uint64_t size = (uint64_t)members, depth = levels(size, 2);
    uint64_t scattered = bytes * (size - 1) / size;
    uint64_t tree = depth * (MESSAGE + bytes * ((to_all ? 2 : 1) * WIRE + 3 * STREAM));
    uint64_t halving = 2 * depth * MESSAGE + scattered * ((to_all ? 4 : 3) * WIRE + 3 * STREAM);
    return halving < tree ? RDP_NETWORK_HALVING : RDP_NETWORK_TREE;
}
