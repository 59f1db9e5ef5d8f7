/* Each member combines one slice for all, so its work does not grow with the group. */
#include "coll/plan/algorithm.h"

enum { DEAL, COMBINE, COLLECT };

struct slice {
    size_t first, end;
};

static struct slice slice_of(const rdp_pass *pass, size_t length, int member)
{
    size_t first = (size_t)member * length;
    if (pass->goal != RDP_TO_OWNERS)
        return (struct slice){rdp_min(first, pass->count), rdp_min(first + length, pass->count)};
    size_t block = rdp_block_count(pass->shape, member);
    return (struct slice){first, first + rdp_min(length, block - rdp_min(block, pass->offset))};
}

static bool gets_all(const rdp_pass *pass, int member)
{
    return pass->goal == RDP_TO_ALL || (pass->goal == RDP_TO_ROOT && member == pass->root);
}

static bool slices_step(const rdp_pass *pass, int index, rdp_step *step)
{
    if (index > (gets_all(pass, pass->member) ? COLLECT : COMBINE))
        return false;
    size_t grain = pass->goal == RDP_TO_OWNERS ? 1 : pass->grain;
    size_t length = rdp_divide_up(pass->count, (size_t)pass->size * grain) * grain;
    struct slice own = slice_of(pass, length, pass->member);
    rdp_step_begin(step, index - 1, index, index == COMBINE);
    for (int i = 0; i < pass->size; i++) {
        /* Each starts with its neighbour, so that they do not all read one cache at once. */
        int member = index == COMBINE ? i : pass->member + i;
        member -= member >= pass->size ? pass->size : 0;
        if (member == pass->member)
            continue;
        struct slice other = slice_of(pass, length, member);
        if (index == DEAL) {
            rdp_step_send(step, member, other.first, other.end);
        } else if (index == COLLECT) {
            rdp_step_receive(step, member, other.first, other.end);
        } else {
            rdp_step_receive(step, member, own.first, own.end);
            if (gets_all(pass, member))
                rdp_step_send(step, member, own.first, own.end);
        }
    }
    step->passes_on = index == COMBINE && step->send_count > 0 && !gets_all(pass, pass->member);
    return true;
}

static int slices_rounds(const rdp_pass *pass)
{
    return pass->goal == RDP_TO_OWNERS ? 1 : 2;
}

static uint64_t slices_cost(const rdp_demand *demand)
{
    uint64_t size = (uint64_t)demand->size;
    if (demand->by_messages || demand->goal > RDP_TO_OWNERS)
        return RDP_IMPOSSIBLE;
    return 2 * RDP_COST_FLAG +
           (2 * (demand->chunks + size - 1) / size) * (size - 1) * RDP_COST_POLL +
           (5 * size - (demand->goal == RDP_TO_ALL ? 1 : 3)) * RDP_COST_STREAM * demand->bytes /
               size;
}

const rdp_algorithm rdp_slices = {"slices", slices_cost, slices_rounds, slices_step, true, {2}};
