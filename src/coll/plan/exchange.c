/* Every member combines everything: one flag's delay. */
#include "coll/plan/algorithm.h"

static bool exchange_step(const rdp_pass *pass, int index, rdp_step *step)
{
    if (index > 1)
        return false;
    rdp_step_begin(step, 0, 0, index == 1);
    for (int member = 0; member < pass->size; member++)
        if (member != pass->member)
            (index == 0 ? rdp_step_send : rdp_step_receive)(step, member, 0, pass->count);
    return true;
}

static int exchange_rounds(const rdp_pass *pass)
{
    (void)pass;
    return 1;
}

static uint64_t exchange_cost(const rdp_demand *demand)
{
    uint64_t size = (uint64_t)demand->size;
    if (demand->goal != RDP_TO_ALL || demand->by_messages)
        return RDP_IMPOSSIBLE;
    /* A chunk is still in the cache when it is read for the second time. */
    uint64_t streams = size + 2;
    return RDP_COST_FLAG + demand->chunks * (size - 1) * RDP_COST_POLL +
           streams * RDP_COST_STREAM * demand->bytes;
}

const rdp_algorithm rdp_exchange = {"exchange",    exchange_cost, exchange_rounds,
                                    exchange_step, false,         {2}};
