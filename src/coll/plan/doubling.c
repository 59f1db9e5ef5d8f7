/* Recursive doubling: at each merge, members swap whole values in pairs. The odd one out only
 * receives, from the member below it. */
#include "coll/plan/algorithm.h"
#include "coll/plan/halves.h"

static bool is_odd_one_out(const rdp_merge *merge)
{
    return merge->is_lower && merge->above < 0;
}

static int partner(const rdp_merge *merge)
{
    return merge->is_lower && !is_odd_one_out(merge) ? merge->above : merge->below;
}

static bool doubling_step(const rdp_pass *pass, int index, rdp_step *step)
{
    rdp_merge merges[RDP_MAX_MERGES];
    int count = rdp_merges_of(pass->member, pass->size, merges);
    if (index > count)
        return false;
    int round = merges[0].round + index;
    rdp_step_begin(step, round - 1, round, index > 0);
    if (index > 0)
        rdp_step_receive(step, partner(&merges[index - 1]), 0, pass->count);
    const rdp_merge *next = &merges[index];
    if (index < count && !is_odd_one_out(next))
        rdp_step_send(step, partner(next), 0, pass->count);
    if (index < count && !next->is_lower && next->position == next->end - next->first - 2)
        rdp_step_send(step, next->above, 0, pass->count);
    return true;
}

static int doubling_rounds(const rdp_pass *pass)
{
    return rdp_depth(pass->size, 2);
}

static uint64_t doubling_cost(const rdp_demand *demand)
{
    if (!demand->by_messages || demand->goal != RDP_TO_ALL)
        return RDP_IMPOSSIBLE;
    return (uint64_t)rdp_depth(demand->size, 2) *
           (rdp_hop_cost(demand) + demand->bytes / demand->chunks * RDP_COST_WIRE);
}

const rdp_algorithm rdp_doubling = {"tree",        doubling_cost, doubling_rounds,
                                    doubling_step, false,         {2}};
