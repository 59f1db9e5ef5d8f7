#include "coll/schedule.h"
#include "coll/fold.h"

static int middle_of(int first, int end)
{
    return end - (end - first) / 2;
}

static int member_at(int first, int end, int position)
{
    if (position < 0 || position >= end - first)
        return -1;
    for (; end - first > 1; position /= 2) {
        if (position % 2)
            first = middle_of(first, end);
        else
            end = middle_of(first, end);
    }
    return first;
}

/* Adds the levels of a group and of those below it, and returns the member's position in it. */
static int add_levels(rdp_team_view *team, int first, int end)
{
    if (end - first == 1)
        return 0;
    int middle = middle_of(first, end);
    int position = team->member < middle ? 2 * add_levels(team, first, middle)
                                         : 2 * add_levels(team, middle, end) + 1;
    team->levels[team->level_count++] = (struct rdp_level){first,
                                                           middle,
                                                           end,
                                                           position,
                                                           member_at(first, end, position - 1),
                                                           member_at(first, end, position + 1)};
    return position;
}

void rdp_team_view_init(rdp_team_view *team, int member, int size)
{
    *team = (rdp_team_view){.member = member, .size = size};
    add_levels(team, 0, size);
}

static bool within(int member, int first, int end)
{
    return first <= member && member < end;
}

static int head_of(int root, int first, int end)
{
    return within(root, first, end) ? root : first;
}

static bool tree_step(const rdp_team_view *team, const struct rdp_level *level, int root,
                      size_t count, rdp_step *step)
{
    int lower = head_of(root, level->first, level->middle);
    int upper = head_of(root, level->middle, level->end);
    if (team->member != (step->is_lower ? lower : upper))
        return false;
    rdp_transfer whole = {step->is_lower ? upper : lower, 0, count};
    if (team->member == head_of(root, level->first, level->end)) {
        step->receives[0] = whole;
        step->combines = true;
        step->end = count;
    } else {
        step->sends[0] = whole;
    }
    return true;
}

/* Members swap in pairs. The odd one out only receives, from the member below it. */
static void doubling_step(const struct rdp_level *level, size_t count, rdp_step *step)
{
    bool odd_one_out = step->is_lower && level->above < 0;
    rdp_transfer whole = {step->is_lower && !odd_one_out ? level->above : level->below, 0, count};
    step->receives[0] = whole;
    if (!odd_one_out)
        step->sends[0] = whole;
    if (!step->is_lower && level->position == level->end - level->first - 2)
        step->sends[1] = (rdp_transfer){level->above, 0, count};
    step->combines = true;
    step->end = count;
}

static void scatter_step(const struct rdp_level *level, size_t count, rdp_step *step)
{
    int size = level->end - level->first, position = level->position;
    int own_half = step->is_lower ? level->middle - level->first : level->end - level->middle;
    size_t old_first = rdp_share_start(count, position / 2, own_half);
    size_t old_end = rdp_share_start(count, position / 2 + 1, own_half);
    size_t other_boundary = rdp_share_start(count, (position + 1) / 2, size - own_half);
    step->first = rdp_share_start(count, position, size);
    step->end = rdp_share_start(count, position + 1, size);
    step->sends[0] = (rdp_transfer){level->below, old_first, step->first};
    step->sends[1] = (rdp_transfer){level->above, step->end, old_end};
    step->receives[0] = (rdp_transfer){level->below, step->first, other_boundary};
    step->receives[1] = (rdp_transfer){level->above, other_boundary, step->end};
    step->combines = true;
}

/* Towards a root, only the half that holds it receives, and the other half is then done. */
static bool gather_step(const struct rdp_level *level, int root, size_t count, rdp_step *step)
{
    if (root >= 0 && !within(root, level->first, level->end))
        return false;
    rdp_step forward = *step;
    scatter_step(level, count, &forward);
    bool root_in_own_half = (root < level->middle) == step->is_lower;
    for (int i = 0; i < 2; i++) {
        if (root < 0 || !root_in_own_half)
            step->sends[i] = forward.receives[i];
        if (root < 0 || root_in_own_half)
            step->receives[i] = forward.sends[i];
    }
    return true;
}

bool rdp_schedule_step(const rdp_team_view *team, rdp_network_algorithm algorithm, int root,
                       size_t count, int index, rdp_step *step)
{
    int levels = team->level_count;
    if (index >= (algorithm == RDP_NETWORK_HALVING ? 2 * levels : levels))
        return false;
    const struct rdp_level *level = &team->levels[index < levels ? index : 2 * levels - 1 - index];
    *step = (rdp_step){.is_lower = team->member < level->middle};
    if (index >= levels)
        return gather_step(level, root, count, step);
    if (algorithm == RDP_NETWORK_HALVING)
        scatter_step(level, count, step);
    else if (root < 0)
        doubling_step(level, count, step);
    else
        return tree_step(team, level, root, count, step);
    return true;
}
