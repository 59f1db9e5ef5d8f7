/* A prefix in a logarithmic number of rounds: in each, a member sends its value twice as far up as
 * in the one before. */
#include "coll/plan/algorithm.h"
#include "coll/plan/prefix.h"

static bool inclusive_step(const rdp_pass *pass, int first, int index, rdp_step *step)
{
    if (index > rdp_depth(pass->size - first, 2))
        return false;
    int64_t reach = (int64_t)1 << index;
    bool receives = index > 0 && pass->member - reach / 2 >= first;
    rdp_step_begin(step, first + index - 1, first + index, receives);
    if (receives)
        rdp_step_receive(step, (int)(pass->member - reach / 2), 0, pass->count);
    if (pass->member + reach < pass->size)
        rdp_step_send(step, (int)(pass->member + reach), 0, pass->count);
    return true;
}

static bool prefix_tree_step(const rdp_pass *pass, int index, rdp_step *step)
{
    return rdp_prefix_step(inclusive_step, pass, index, step);
}

static int prefix_tree_rounds(const rdp_pass *pass)
{
    int first = pass->goal == RDP_EXCLUSIVE_PREFIX;
    return first + rdp_depth(pass->size - first, 2);
}

static uint64_t prefix_tree_cost(const rdp_demand *demand)
{
    if (!rdp_is_prefix(demand->goal))
        return RDP_IMPOSSIBLE;
    uint64_t depth = (uint64_t)rdp_depth(demand->size, 2);
    if (demand->by_messages)
        return depth * demand->chunks * rdp_hop_cost(demand);
    return depth * (rdp_hop_cost(demand) + demand->chunks * RDP_COST_POLL +
                    4 * RDP_COST_STREAM * demand->bytes);
}

const rdp_algorithm rdp_prefix_tree = {
    "tree", prefix_tree_cost, prefix_tree_rounds, prefix_tree_step, false, {2}};
