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
    static const char *const between[] = {NULL, "tree", "halving", "chain", "slices", "wide"};
    static const size_t sizes[] = {1, 8, 24, 100, 2048, 5000, 40000, 65536};
    size_t count = (size_t)ranks, size = sizes[below(8)], most = rdp_max(12000 / count, 8);
    execution plan = {.ranks = ranks,
                      .topologies = topologies,
                      .tuning = {on_node[below(6)], between[below(6)], NULL}};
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

static tally tally_of(const rdp_topology *topologies, int ranks, rdp_shape shape, const int *sides)
{
    rdp_capacity *capacities = calloc((size_t)ranks, sizeof *capacities);
    REQUIRE(capacities);
    for (int rank = 0; rank < ranks; rank++)
        capacities[rank] = (rdp_capacity){64 << 10, 4096, 2};
    tally counted = execute(&(execution){.ranks = ranks,
                                         .topologies = topologies,
                                         .capacities = capacities,
                                         .shape = shape,
                                         .sides = sides});
    free(capacities);
    return counted;
}

static rdp_shape allreduce_of(size_t elements, size_t size, bool commutes)
{
    return (rdp_shape){RDP_ALLREDUCE, 0, commutes, size, elements, NULL};
}

/* Two nodes of three swap whole values once. A long vector has two leaders on each. */
static void check_two_nodes(void)
{
    static const int sides[] = {0, 0, 0, 1, 1, 1};
    rdp_topology *topologies = make_topologies(6, 3, BLOCKS, false);
    snprintf(executor_context, sizeof executor_context, "two nodes");
    tally counted = tally_of(topologies, 6, allreduce_of(10, 8, true), sides);
    REQUIRE(counted.carried == 20 && counted.messages == 2 && counted.most_peers_read == 2);
    counted = tally_of(topologies, 6, allreduce_of(640, 4096, true), sides);
    REQUIRE(counted.carried == 1280 && counted.most_sent == 320);
    free_topologies(topologies, 6);
}

/* Of 2 MiB, where the least that any schedule could send is just under two vectors. */
static void check_the_busiest_link(int nodes)
{
    const size_t elements = 4096;
    rdp_topology *topologies = make_topologies(nodes, 1, BLOCKS, false);
    snprintf(executor_context, sizeof executor_context, "the links of %d nodes", nodes);
    tally counted = tally_of(topologies, nodes, allreduce_of(elements, 512, false), NULL);
    REQUIRE(rdp_max(counted.most_sent, counted.most_received) <= elements * 22 / 10);
    free_topologies(topologies, nodes);
}

/* Two sockets, the first with `in_first` of the cores. */
static void check_a_large_node(int ranks, int in_first, int per_cache, bool shuffled)
{
    rdp_location locations[256];
    int sockets[256];
    for (int core = 0; core < ranks; core++) {
        size_t rank = shuffled ? below((size_t)core + 1) : (size_t)core;
        uint64_t socket = core >= in_first;
        if (rank < (size_t)core)
            locations[core] = locations[rank];
        locations[rank] = (rdp_location){{1, socket, socket, (uint64_t)(core / per_cache)}};
    }
    rdp_topology *topologies = calloc((unsigned)ranks, sizeof *topologies);
    REQUIRE(topologies);
    for (int rank = 0; rank < ranks; rank++) {
        sockets[rank] = (int)locations[rank].keys[RDP_SOCKET];
        REQUIRE(rdp_topology_make(&topologies[rank], locations, rank, ranks));
    }
    static const size_t shapes[][2] = {{1, 8}, {64, 64}, {256, 4096}};
    for (int i = 0; i < 6; i++) {
        rdp_shape shape = allreduce_of(shapes[i / 2][0], shapes[i / 2][1], i % 2);
        snprintf(executor_context, sizeof executor_context,
                 "shape %d on sockets of %d and %d ranks, shuffled: %d", i, in_first,
                 ranks - in_first, shuffled);
        tally counted = tally_of(topologies, ranks, shape, sockets);
        REQUIRE(counted.most_peers_read <= 48);
        /* In rank order, a value must cross wherever neighbours are on different sockets. */
        if (shape.commutes || !shuffled)
            REQUIRE(counted.carried >= shape.count && counted.carried <= shape.count * 22 / 10);
    }
    free_topologies(topologies, ranks);
}

static size_t table_entries(int nodes, enum placement placement)
{
    enum { PER_NODE = 64 };
    int ranks = nodes * PER_NODE;
    rdp_location *locations = calloc((size_t)ranks, sizeof *locations);
    REQUIRE(locations);
    for (int rank = 0; rank < ranks; rank++)
        locations[rank].keys[RDP_NODE] =
            (uint64_t)(placement == BLOCKS ? rank / PER_NODE : rank % nodes);
    rdp_topology topology;
    REQUIRE(rdp_topology_make(&topology, locations, ranks - 1, ranks));
    size_t entries = (size_t)topology.node_size;
    const rdp_levels *all[] = {&topology.any_order, &topology.in_order, &topology.flat};
    for (int i = 0; i < 3; i++)
        for (const rdp_level *level = all[i]->each; level < all[i]->each + all[i]->count; level++)
            entries += level->heads ? (size_t)(2 * level->size + level->peers) : 0;
    rdp_topology_free(&topology);
    free(locations);
    return entries;
}

static void check_the_counts(void)
{
    check_two_nodes();
    check_the_busiest_link(96);
    check_the_busiest_link(97);
    for (int shuffled = 0; shuffled <= 1; shuffled++) {
        check_a_large_node(256, 128, 16, shuffled);
        check_a_large_node(32, 16, 4, shuffled);
        check_a_large_node(173, 120, 7, shuffled);
        check_a_large_node(256, 128, 128, shuffled);
    }
    snprintf(executor_context, sizeof executor_context, "a topology's memory");
    REQUIRE(table_entries(1000, BLOCKS) == table_entries(3, BLOCKS));
    REQUIRE(table_entries(1000, ROUND_ROBIN) == table_entries(3, ROUND_ROBIN));
}

int main(void)
{
    const char *chosen = getenv("TEST_SEED");
    seed = chosen ? strtoull(chosen, NULL, 10) << 32 : 0;
    check_the_counts();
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
