/* From neighbour to neighbour, towards the root or, for a prefix, upwards. */
#include "coll/plan/algorithm.h"
#include "coll/plan/prefix.h"

static bool prefix_step(const rdp_pass *pass, int first, int index, rdp_step *step)
{
    rdp_step_begin(step, first, first, pass->member > first);
    if (pass->member > first)
        rdp_step_receive(step, pass->member - 1, 0, pass->count);
    if (pass->member + 1 < pass->size)
        rdp_step_send(step, pass->member + 1, 0, pass->count);
    return index == 0;
}

static bool chain_step(const rdp_pass *pass, int index, rdp_step *step)
{
    if (rdp_is_prefix(pass->goal))
        return rdp_prefix_step(prefix_step, pass, index, step);
    int member = pass->member;
    rdp_step_begin(step, 0, 0, false);
    if (member <= pass->root && member > 0)
        rdp_step_receive(step, member - 1, 0, pass->count);
    if (member >= pass->root && member + 1 < pass->size)
        rdp_step_receive(step, member + 1, 0, pass->count);
    if (member != pass->root)
        rdp_step_send(step, member < pass->root ? member + 1 : member - 1, 0, pass->count);
    step->combines = step->receive_count > 0;
    step->passes_on = step->combines && member != pass->root;
    return index == 0;
}

static int chain_rounds(const rdp_pass *pass)
{
    return pass->goal == RDP_EXCLUSIVE_PREFIX ? 2 : 1;
}

static uint64_t chain_cost(const rdp_demand *demand)
{
    if (!rdp_is_prefix(demand->goal) && (demand->goal != RDP_TO_ROOT || demand->by_messages))
        return RDP_IMPOSSIBLE;
    uint64_t filling = (uint64_t)(demand->size - 1) * rdp_hop_cost(demand);
    if (demand->by_messages)
        return filling + (demand->chunks - 1) * rdp_hop_cost(demand);
    return filling + demand->chunks * RDP_COST_POLL + 3 * RDP_COST_STREAM * demand->bytes;
}

const rdp_algorithm rdp_chain = {"chain", chain_cost, chain_rounds, chain_step, false, {2}};
