#include "coll/plan/choice.h"

#include <string.h>

/* The first of equals is chosen. */
static const rdp_algorithm *const algorithms[] = {
    &rdp_tree,     &rdp_chain,   &rdp_exchange,    &rdp_slices,
    &rdp_doubling, &rdp_halving, &rdp_prefix_tree,
};

const rdp_algorithm *rdp_choose(const rdp_tuning *tuning, const rdp_demand *demand)
{
    const char *forced = demand->by_messages ? tuning->network_algorithm : tuning->node_algorithm;
    const rdp_algorithm *best = NULL;
    uint64_t least = RDP_IMPOSSIBLE;
    for (size_t i = 0; i < sizeof algorithms / sizeof *algorithms; i++) {
        uint64_t cost = algorithms[i]->cost(demand);
        if (cost != RDP_IMPOSSIBLE && forced && strcmp(forced, algorithms[i]->name) == 0)
            return algorithms[i];
        if (cost < least) {
            least = cost;
            best = algorithms[i];
        }
    }
    return best;
}
