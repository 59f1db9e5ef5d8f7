/* An algorithm is one file, and one row of the table in choice.c. */
#ifndef RDP_ALGORITHM_H
#define RDP_ALGORITHM_H

#include "coll/plan/step.h"

/* What a pass would have to do. */
typedef struct rdp_demand {
    rdp_goal goal;
    bool by_messages;
    int size;
    uint64_t bytes, chunks;          /* the bytes go in this many chunks, one behind the other */
    int radix;                       /* the one being weighed, which rdp_choose fills in */
    uint64_t longest, element_bytes; /* the most elements in a chunk, and the size of each */
} rdp_demand;

/* The cost model's constants, in picoseconds. docs/algorithms.md has its formulas. */
enum {
    RDP_COST_FLAG = 150000,     /* a flag going from one core to another */
    RDP_COST_POLL = 25000,      /* each further flag that a rank reads at the same time */
    RDP_COST_STREAM = 25,       /* a byte read or written by a core */
    RDP_COST_MESSAGE = 3000000, /* a message between nodes */
    RDP_COST_HANDLING = 300000, /* each further message that a rank sends or receives in a step */
    RDP_COST_WIRE = 100,        /* a byte sent or received */
};

#define RDP_IMPOSSIBLE UINT64_MAX

/* The delay of one chunk on its way from one member to the next. */
static inline uint64_t rdp_hop_cost(const rdp_demand *demand)
{
    uint64_t bytes = demand->bytes / demand->chunks;
    return demand->by_messages ? RDP_COST_MESSAGE + bytes * (RDP_COST_WIRE + 3 * RDP_COST_STREAM)
                               : RDP_COST_FLAG + bytes * 2 * RDP_COST_STREAM;
}

/* Whole values going up a tree of messages. `ways` is 2 if a member sends as many as it receives.
 */
static inline uint64_t rdp_network_tree_cost(const rdp_demand *demand, uint64_t ways)
{
    uint64_t cost = 0, bytes = demand->bytes / demand->chunks;
    for (int left = demand->size; left > 1; left = (left - 1) / demand->radix + 1) {
        uint64_t others = (uint64_t)(left < demand->radix ? left : demand->radix) - 1;
        if (others * demand->longest * demand->element_bytes > RDP_NETWORK_SEGMENT_BYTES)
            return RDP_IMPOSSIBLE;
        /* Further values come in while others go out, and are folded in the same sweep. */
        cost +=
            RDP_COST_MESSAGE + bytes * (ways * RDP_COST_WIRE + 3 * RDP_COST_STREAM) +
            (others - 1) * (ways * RDP_COST_HANDLING + bytes * (RDP_COST_WIRE + RDP_COST_STREAM));
    }
    return cost;
}

enum { RDP_MAX_RADICES = 16 };

typedef struct rdp_algorithm {
    const char *name; /* for the settings; two that never serve one demand may share it */
    /* In whole numbers, so that every rank makes the same choice. */
    uint64_t (*cost)(const rdp_demand *demand);
    /* The same for every member. At most 2 in shared memory, but for a prefix. */
    int (*rounds)(const rdp_pass *pass);
    /* False if the member has no step with this index, nor any later one. */
    bool (*step)(const rdp_pass *pass, int index, rdp_step *step);
    bool slices; /* a chunk is cut into a piece for each member */
    /* Ascending, then zeroes. One that has no use for a radix lists 2. */
    uint8_t radices[RDP_MAX_RADICES];
} rdp_algorithm;

extern const rdp_algorithm rdp_tree, rdp_chain, rdp_exchange, rdp_slices, rdp_doubling, rdp_halving,
    rdp_prefix_tree, rdp_nested_slices, rdp_wide_tree, rdp_wide_doubling;

/* For merges, which no cost model serves. */
extern const rdp_algorithm rdp_tree_downwards;

#endif
