#include "coll/plan/choice.h"

#include <string.h>

/* The first of equals is chosen. */
static const rdp_algorithm *const algorithms[] = {
    &rdp_tree,    &rdp_chain,       &rdp_exchange,      &rdp_slices,    &rdp_doubling,
    &rdp_halving, &rdp_prefix_tree, &rdp_nested_slices, &rdp_wide_tree, &rdp_wide_doubling,
};

/* Of the algorithms with that name and radix. NULL and 0 stand for any. */
static rdp_choice cheapest(const char *name, int radix, rdp_demand demand)
{
    rdp_choice best = {NULL, 0};
    uint64_t least = RDP_IMPOSSIBLE;
    for (size_t i = 0; i < sizeof algorithms / sizeof *algorithms; i++) {
        const rdp_algorithm *algorithm = algorithms[i];
        if (name && strcmp(name, algorithm->name) != 0)
            continue;
        for (int r = 0; r < RDP_MAX_RADICES && algorithm->radices[r]; r++) {
            demand.radix = algorithm->radices[r];
            uint64_t cost =
                radix && radix != demand.radix ? RDP_IMPOSSIBLE : algorithm->cost(&demand);
            if (cost < least) {
                least = cost;
                best = (rdp_choice){algorithm, demand.radix};
            }
        }
    }
    return best;
}

rdp_choice rdp_choose(const rdp_preferences *preferred, const rdp_demand *demand)
{
    rdp_preferred_algorithm method = demand->by_messages ? preferred->network : preferred->node;
    rdp_choice choice = cheapest(method.name, method.radix, *demand);
    if (!choice.algorithm && method.radix)
        choice = cheapest(method.name, 0, *demand);
    return choice.algorithm ? choice : cheapest(NULL, 0, *demand);
}

static int node_count(const rdp_topology *topology)
{
    const rdp_levels *levels = &topology->any_order;
    const rdp_level *top = levels->count > 0 ? &levels->each[levels->count - 1] : NULL;
    return top && top->by_messages ? top->size : 1;
}

rdp_preferences rdp_prefer(const rdp_tuning *tuning, const rdp_shape *shape,
                           const rdp_topology *topology)
{
    rdp_preferences preferred =
        rdp_rules_apply(tuning->rules, shape, topology->size, node_count(topology));
    if (tuning->node_algorithm) {
        preferred.node = (rdp_preferred_algorithm){tuning->node_algorithm, 0};
        preferred.pulling = RDP_PULL_NEVER;
    }
    if (tuning->network_algorithm)
        preferred.network = (rdp_preferred_algorithm){tuning->network_algorithm, 0};
    return preferred;
}

/* Whether it can do any of a spread of jobs. */
static bool has_a_use(const rdp_algorithm *algorithm, int radix, bool by_messages)
{
    static const int sizes[] = {2, 3, 4, 16, 48, 97, 256, 4096};
    rdp_demand demand = {.by_messages = by_messages, .chunks = 1, .radix = radix};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        demand.size = sizes[i];
        for (demand.bytes = 8; demand.bytes <= 8 << 16; demand.bytes <<= 16)
            for (demand.goal = RDP_TO_ROOT; demand.goal <= RDP_EXCLUSIVE_PREFIX; demand.goal++)
                if (algorithm->cost(&demand) != RDP_IMPOSSIBLE)
                    return true;
    }
    return false;
}

static int add_method(rdp_preferred_algorithm *methods, int count, rdp_preferred_algorithm method)
{
    for (int i = 0; i < count; i++)
        if (methods[i].radix == method.radix && strcmp(methods[i].name, method.name) == 0)
            return count;
    if (count < RDP_MAX_METHODS)
        methods[count++] = method;
    return count;
}

int rdp_list_methods(bool by_messages, rdp_preferred_algorithm methods[RDP_MAX_METHODS])
{
    int count = 0;
    for (size_t i = 0; i < sizeof algorithms / sizeof *algorithms; i++) {
        const rdp_algorithm *algorithm = algorithms[i];
        for (int r = 0; r < RDP_MAX_RADICES && algorithm->radices[r]; r++) {
            int radix = algorithm->radices[r];
            if (!has_a_use(algorithm, radix, by_messages))
                continue;
            count = add_method(methods, count, (rdp_preferred_algorithm){algorithm->name, 0});
            if (algorithm->radices[1])
                count =
                    add_method(methods, count, (rdp_preferred_algorithm){algorithm->name, radix});
        }
    }
    return count;
}
