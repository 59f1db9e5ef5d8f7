/* A reduce-scatter, then a gather or allgather. A run of m members holds its reduction in m even
 * slices. After a merge each new slice lies inside its member's old one, and the rest of the old
 * one belongs to the two members on either side. So every member sends (m - 1) / m of the value in
 * all, with no extra step when m is not a power of two. The gather runs the same steps backwards.
 */
#include "coll/plan/algorithm.h"
#include "coll/plan/halves.h"

typedef void add_fn(rdp_step *step, int member, size_t first, size_t end);

/* The parts of the member's old slice that are its neighbours' after a merge. */
static void add_given(add_fn *add, const rdp_merge *merge, size_t count, rdp_step *step)
{
    int size = merge->end - merge->first, position = merge->position;
    int half = merge->is_lower ? merge->middle - merge->first : merge->end - merge->middle;
    add(step, merge->below, rdp_share_start(count, position / 2, half),
        rdp_share_start(count, position, size));
    add(step, merge->above, rdp_share_start(count, position + 1, size),
        rdp_share_start(count, position / 2 + 1, half));
}

/* The member's new slice, as its neighbours held it. */
static void add_taken(add_fn *add, const rdp_merge *merge, size_t count, rdp_step *step)
{
    int size = merge->end - merge->first, position = merge->position;
    int other_half = merge->is_lower ? merge->end - merge->middle : merge->middle - merge->first;
    size_t boundary = rdp_share_start(count, (position + 1) / 2, other_half);
    add(step, merge->below, rdp_share_start(count, position, size), boundary);
    add(step, merge->above, boundary, rdp_share_start(count, position + 1, size));
}

/* Towards a root, only the half that holds it receives, and the other half is then done. */
static bool gathers(const rdp_pass *pass, const rdp_merge *merge, bool receiving)
{
    if (pass->goal == RDP_TO_ALL)
        return true;
    return merge->first <= pass->root && pass->root < merge->end &&
           ((pass->root < merge->middle) == merge->is_lower) == receiving;
}

static bool halving_step(const rdp_pass *pass, int index, rdp_step *step)
{
    rdp_merge merges[RDP_MAX_MERGES];
    int count = rdp_merges_of(pass->member, pass->size, merges);
    if (index > 2 * count)
        return false;
    int round = merges[0].round + index;
    rdp_step_begin(step, round - 1, round, index > 0 && index <= count);
    if (step->combines)
        add_taken(rdp_step_receive, &merges[index - 1], pass->count, step);
    else if (index > count && gathers(pass, &merges[2 * count - index], true))
        add_given(rdp_step_receive, &merges[2 * count - index], pass->count, step);
    if (index < count)
        add_given(rdp_step_send, &merges[index], pass->count, step);
    else if (index < 2 * count && gathers(pass, &merges[2 * count - 1 - index], false))
        add_taken(rdp_step_send, &merges[2 * count - 1 - index], pass->count, step);
    return true;
}

static int halving_rounds(const rdp_pass *pass)
{
    return 2 * rdp_depth(pass->size, 2);
}

static uint64_t halving_cost(const rdp_demand *demand)
{
    if (!demand->by_messages || demand->goal > RDP_TO_ALL)
        return RDP_IMPOSSIBLE;
    uint64_t size = (uint64_t)demand->size;
    uint64_t scattered = demand->bytes / demand->chunks * (size - 1) / size;
    uint64_t step = RDP_COST_MESSAGE;
    /* Uneven halves trade with two neighbours, and unequal amounts. */
    if (size & (size - 1)) {
        step += 2 * RDP_COST_HANDLING;
        scattered += scattered / 4;
    }
    /* A long transfer's data follows its envelope. */
    uint64_t steps = (uint64_t)rdp_depth(demand->size, 2), long_steps = 0;
    while (long_steps < steps &&
           demand->bytes / demand->chunks >> (long_steps + 1) > RDP_ENCLOSED_BYTES)
        long_steps++;
    return 2 * (steps * step + (size > 2 ? long_steps : 0) * RDP_COST_MESSAGE) +
           scattered * ((demand->goal == RDP_TO_ALL ? 4 : 3) * RDP_COST_WIRE + 3 * RDP_COST_STREAM);
}

const rdp_algorithm rdp_halving = {"halving",    halving_cost, halving_rounds,
                                   halving_step, false,        {2}};
