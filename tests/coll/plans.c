/* Seeded plans of every kind, on machines of every shape, through the executor. MPI is not used. */
#include "coll/plan/grouping.h"
#include "executor.h"

static uint64_t seed;

static size_t below(size_t bound)
{
    return rdp_mix(rdp_mix(0, ++seed), 0) % bound;
}

enum placement { BLOCKS, ROUND_ROBIN, UNEVEN, SHUFFLED, PLACEMENTS };

static rdp_topology *make_topologies(int ranks, size_t per_node, enum placement placement,
                                     bool has_domains)
{
    size_t count = (size_t)ranks, nodes = rdp_divide_up(count, per_node);
    size_t per_cache = 1 + below(9), sockets = 1 + below(3), scattered = below(3);
    rdp_location *locations = calloc(count, sizeof *locations);
    size_t *population = calloc(count + 1, sizeof *population);
    rdp_topology *topologies = calloc(count, sizeof *topologies);
    REQUIRE(locations && population && topologies);
    for (size_t rank = 0, run = 0; rank < count; rank++) {
        run += below(per_node) == 0;
        size_t node = placement == BLOCKS        ? rank / per_node
                      : placement == ROUND_ROBIN ? rank % nodes
                      : placement == UNEVEN      ? run
                                                 : below(nodes);
        size_t place = population[node]++, core = scattered ? place : below(per_node);
        size_t socket = scattered == 1 ? core % sockets : core * sockets / per_node;
        locations[rank] = has_domains ? (rdp_location){{rdp_mix(1, node), socket,
                                                        core / (4 * per_cache), core / per_cache}}
                                      : (rdp_location){{rdp_mix(1, node)}};
    }
    for (int rank = 0; rank < ranks; rank++)
        REQUIRE(rdp_topology_make(&topologies[rank], locations, rank, ranks));
    free(population);
    free(locations);
    return topologies;
}

static void free_topologies(rdp_topology *topologies, int ranks)
{
    for (int rank = 0; rank < ranks; rank++)
        rdp_topology_free(&topologies[rank]);
    free(topologies);
}

/* Large elements and small slots make many segments and chunks out of few symbols. */
static void try_a_plan(const rdp_topology *topologies, int ranks, rdp_collective collective)
{
    static const char *const on_node[] = {NULL, NULL, "tree", "chain", "exchange", "slices"};
    static const char *const between[] = {NULL, "tree", "halving", "chain"};
    static const size_t sizes[] = {1, 8, 24, 100, 2048, 5000, 40000, 65536};
    size_t count = (size_t)ranks, size = sizes[below(8)], most = rdp_max(12000 / count, 8);
    execution plan = {.ranks = ranks,
                      .topologies = topologies,
                      .tuning = {on_node[below(6)], between[below(4)], NULL}};
    if (rdp_scatters(collective))
        most = rdp_max(most / count, 2);
    plan.shape = (rdp_shape){collective, collective == RDP_REDUCE ? (int)below(count) : 0, below(2),
                             size,       1 + below(1 + below(rdp_min(most, 400))),         NULL};
    size_t *starts = calloc(count + 1, sizeof *starts);
    rdp_capacity *capacities = calloc(count, sizeof *capacities);
    REQUIRE(starts && capacities);
    for (size_t rank = 0, longest = below(count); rank < count; rank++) {
        starts[rank + 1] = starts[rank] + (rank == longest ? plan.shape.count
                                           : below(3)      ? below(plan.shape.count + 1)
                                                           : 0);
        size_t first = (size_t)topologies[rank].node_ranks[0];
        size_t slot = (size << below(9)) + below(size), least = rdp_max(slot >> below(5), 1);
        capacities[rank] = first < rank
                               ? capacities[first]
                               : (rdp_capacity){slot, least, 1 + (int)below(RDP_MAX_LANES)};
    }
    plan.shape.starts = collective == RDP_REDUCE_SCATTER ? starts : NULL;
    plan.capacities = capacities;
    snprintf(executor_context, sizeof executor_context,
             "collective %d of %zu elements of %zu bytes on %d ranks, before draw %llu", collective,
             plan.shape.count, size, ranks, (unsigned long long)seed);
    execute(&plan);
    free(capacities);
    free(starts);
}

static void try_a_machine(int ranks, size_t per_node, int plans)
{
    rdp_topology *topologies =
        make_topologies(ranks, per_node, (enum placement)below(PLACEMENTS), below(2));
    for (int i = 0; i < plans; i++) {
        rdp_collective collective = (rdp_collective)(i % RDP_COLLECTIVE_COUNT);
        /* A scatter's input grows with the ranks, and so its symbols with their square. */
        if (ranks <= 300 || !rdp_scatters(collective))
            try_a_plan(topologies, ranks, collective);
    }
    free_topologies(topologies, ranks);
}

/* Two nodes of three, whose first ranks swap whole values once. */
static void check_the_tally(void)
{
    rdp_topology *topologies = make_topologies(6, 3, BLOCKS, false);
    rdp_capacity capacities[6];
    for (int rank = 0; rank < 6; rank++)
        capacities[rank] = (rdp_capacity){4096, 4096, 2};
    snprintf(executor_context, sizeof executor_context, "the tally");
    tally counted = execute(&(execution){6,
                                         topologies,
                                         capacities,
                                         {RDP_ALLREDUCE, 0, true, 8, 10, NULL},
                                         {"tree", "tree", NULL},
                                         0,
                                         3});
    REQUIRE(counted.carried == 10 && counted.messages == 2 && counted.most_peers_read == 2);
    free_topologies(topologies, 6);
}

int main(void)
{
    const char *chosen = getenv("TEST_SEED");
    seed = chosen ? strtoull(chosen, NULL, 10) << 32 : 0;
    check_the_tally();
    for (int ranks = 1; ranks <= 70; ranks++) {
        try_a_machine(ranks, (size_t)ranks, 24);
        for (int i = 0; i < 4; i++)
            try_a_machine(ranks, 1 + below((size_t)ranks), 12);
    }
    for (int i = 0; i < 12; i++)
        try_a_machine(70 + (int)below(230), 1 + below(i % 2 ? 300 : 20), 12);
    try_a_machine(1000 + (int)below(100), 1 + below(64), 24);
    try_a_machine(2048 + (int)below(100), 1 + below(8), 12);
    return EXIT_SUCCESS;
}
