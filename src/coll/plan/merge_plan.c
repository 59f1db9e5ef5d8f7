#include "coll/plan/merge_plan.h"

enum { RADIX = 2, ROUNDS_OF_A_LEVEL = 2, MOST_EXCHANGING = 4 };

static void add_leg(rdp_plan *plan, const rdp_level *level, const rdp_algorithm *algorithm,
                    rdp_goal goal)
{
    int *rounds = &plan->stages[0].rounds;
    plan->legs[plan->leg_count++] = (rdp_leg){level, algorithm, RADIX, goal,
                                              level->by_messages ? goal == RDP_FROM_ROOT : *rounds};
    *rounds += level->by_messages ? 0 : ROUNDS_OF_A_LEVEL;
}

/* NULL if the level is left to a tree, and then to a broadcast. */
static const rdp_algorithm *shared_among(const rdp_level *level, rdp_merge_way way, bool is_top)
{
    if (way == RDP_MERGE_BY_RANGES)
        return level->by_messages ? &rdp_halving : &rdp_slices;
    if (way == RDP_MERGE_ONCE || !is_top)
        return NULL;
    return level->by_messages               ? &rdp_doubling
           : level->size <= MOST_EXCHANGING ? &rdp_exchange
                                            : NULL;
}

void rdp_merge_plan_make(rdp_plan *plan, rdp_merge_way way, bool to_all, const rdp_levels *levels)
{
    plan->grain = 1;
    plan->leg_count = plan->stages[0].rounds = 0;
    int unaware = levels->count; /* the levels that the result has to come down */
    for (int i = 0; i < levels->count; i++) {
        bool is_top = i + 1 == levels->count;
        const rdp_algorithm *shared = shared_among(&levels->each[i], way, is_top);
        bool tells_all = shared && is_top && to_all;
        add_leg(plan, &levels->each[i], shared ? shared : &rdp_tree,
                tells_all ? RDP_TO_ALL : RDP_TO_ROOT);
        unaware -= tells_all;
    }
    for (int i = unaware - 1; i >= 0 && to_all; i--)
        add_leg(plan, &levels->each[i],
                levels->each[i].by_messages ? &rdp_tree_downwards : &rdp_tree, RDP_FROM_ROOT);
}
