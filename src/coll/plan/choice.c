#include "coll/plan/choice.h"

#include <string.h>

/* The first of equals is chosen. */
static const rdp_algorithm *const algorithms[] = {
    &rdp_tree,     &rdp_chain,   &rdp_exchange,    &rdp_slices,
    &rdp_doubling, &rdp_halving, &rdp_prefix_tree,
};

/* Of the algorithms with that name, or with NULL, of all. */
static rdp_choice cheapest(const char *name, rdp_demand demand)
{
    rdp_choice best = {NULL, 0};
    uint64_t least = RDP_IMPOSSIBLE;
    for (size_t i = 0; i < sizeof algorithms / sizeof *algorithms; i++) {
        const rdp_algorithm *algorithm = algorithms[i];
        if (name && strcmp(name, algorithm->name) != 0)
            continue;
        for (int r = 0; r < RDP_MAX_RADICES && algorithm->radices[r]; r++) {
            demand.radix = algorithm->radices[r];
            uint64_t cost = algorithm->cost(&demand);
            if (cost < least) {
                least = cost;
                best = (rdp_choice){algorithm, demand.radix};
            }
        }
    }
    return best;
}

rdp_choice rdp_choose(const rdp_tuning *tuning, const rdp_demand *demand)
{
    const char *forced = demand->by_messages ? tuning->network_algorithm : tuning->node_algorithm;
    rdp_choice choice = cheapest(forced, *demand);
    return choice.algorithm ? choice : cheapest(NULL, *demand);
}
