/* A reduce-scatter in mixed radices between nodes, then a gather or allgather.
 *
 * Members form teams of neighbours, whose sizes differ by at most one. Every team has the same
 * number of owners, each of which combines one slice for it; the others only send and receive. The
 * number of teams has small factors, and for each factor, the owners of one slice in that many
 * neighbouring runs of teams slice it again. The gather runs the same steps backwards. */
#include "coll/plan/algorithm.h"

enum { MAX_TIERS = 32 };

/* Tier 0 is a team, and its width the number of owners. */
struct layout {
    int teams, tiers;
    int widths[MAX_TIERS];
};

struct slice {
    size_t first, end;
};

/* False if the number of teams has a factor above the radix. */
static bool add_tiers(struct layout *layout, int teams, int radix)
{
    layout->teams = teams;
    layout->tiers = 1;
    for (int width = radix; teams > 1 && width > 1; width--)
        for (; teams % width == 0; teams /= width)
            layout->widths[layout->tiers++] = width;
    return teams == 1;
}

/* Equal teams waste nothing. A root owns no slice, as its link has the whole result to carry. */
static struct layout layout_of(int size, int radix, rdp_goal goal)
{
    struct layout layout;
    bool found = false;
    int fewest_teams = (size - 1) / radix + 1;
    for (int members = radix; !found && members > 1 && members > radix / 2; members--)
        found = size % members == 0 && add_tiers(&layout, size / members, radix);
    for (int teams = fewest_teams; !found; teams++)
        found = add_tiers(&layout, teams, radix);
    layout.widths[0] = size / layout.teams - (goal == RDP_TO_ROOT);
    return layout;
}

static int team_start(const rdp_pass *pass, const struct layout *layout, int team)
{
    return (int)rdp_share_start((size_t)pass->size, team, layout->teams);
}

static int team_of(const rdp_pass *pass, const struct layout *layout, int member)
{
    return (int)((((int64_t)member + 1) * layout->teams - 1) / pass->size);
}

static int owner_in(const rdp_pass *pass, const struct layout *layout, int team, int slice)
{
    int first = team_start(pass, layout, team), member = first + slice;
    return member + (pass->goal == RDP_TO_ROOT && first <= pass->root && pass->root <= member);
}

/* Which of its team's slices the member owns, or -1. */
static int owned_slice(const rdp_pass *pass, const struct layout *layout, int team)
{
    for (int slice = 0; slice < layout->widths[0]; slice++)
        if (owner_in(pass, layout, team, slice) == pass->member)
            return slice;
    return -1;
}

static struct slice part_of(struct slice whole, int part, int parts)
{
    size_t count = whole.end - whole.first;
    return (struct slice){whole.first + rdp_share_start(count, part, parts),
                          whole.first + rdp_share_start(count, part + 1, parts)};
}

/* One side of an exchange on one tier. Slices are either the member's or its peers'. */
struct side {
    void (*add)(rdp_step *step, int member, size_t first, size_t end);
    bool gathers, of_own_slice;
};

/* Operands arrive in order. Otherwise each starts with its neighbour, to spread the load. */
static int in_turn(const struct side *side, int own, int i, int count)
{
    return side->add == rdp_step_receive ? i : (own + i) % count;
}

static void add_in_team(const rdp_pass *pass, const struct layout *layout, const struct side *side,
                        rdp_step *step)
{
    int team = team_of(pass, layout, pass->member), owners = layout->widths[0];
    int first = team_start(pass, layout, team), size = team_start(pass, layout, team + 1) - first;
    int own = owned_slice(pass, layout, team);
    bool only_root = side->gathers && pass->goal == RDP_TO_ROOT;
    struct slice whole = {0, pass->count};
    if (side->of_own_slice && own >= 0) {
        struct slice slice = part_of(whole, own, owners);
        for (int i = 0; i < size; i++) {
            int member = first + in_turn(side, pass->member - first, i, size);
            if (member != pass->member && (!only_root || member == pass->root))
                side->add(step, member, slice.first, slice.end);
        }
    } else if (!side->of_own_slice && (!only_root || pass->member == pass->root)) {
        for (int i = 0; i < owners; i++) {
            int part = in_turn(side, pass->member - first, i, owners);
            struct slice slice = part_of(whole, part, owners);
            if (part != own)
                side->add(step, owner_in(pass, layout, team, part), slice.first, slice.end);
        }
    }
}

static void add_across_teams(const rdp_pass *pass, const struct layout *layout, int tier,
                             const struct side *side, rdp_step *step)
{
    int team = team_of(pass, layout, pass->member), owned = owned_slice(pass, layout, team);
    if (owned < 0)
        return;
    struct slice whole = part_of((struct slice){0, pass->count}, owned, layout->widths[0]);
    int stride = 1, width = layout->widths[tier];
    for (int below = 1; below < tier; stride *= layout->widths[below++])
        whole = part_of(whole, team / stride % layout->widths[below], layout->widths[below]);
    int own = team / stride % width, root_run = team_of(pass, layout, pass->root) / stride;
    for (int i = 0; i < width; i++) {
        int part = in_turn(side, own, i, width), other = team + (part - own) * stride;
        int receiver = side->add == rdp_step_receive ? team : other;
        struct slice slice = part_of(whole, side->of_own_slice ? own : part, width);
        if (part != own &&
            (!side->gathers || pass->goal == RDP_TO_ALL || receiver / stride == root_run))
            side->add(step, owner_in(pass, layout, other, owned), slice.first, slice.end);
    }
}

static void add_round(const rdp_pass *pass, const struct layout *layout, int round, bool receives,
                      rdp_step *step)
{
    bool gathers = round >= layout->tiers;
    int tier = gathers ? 2 * layout->tiers - 1 - round : round;
    struct side side = {receives ? rdp_step_receive : rdp_step_send, gathers, receives != gathers};
    if (tier == 0)
        add_in_team(pass, layout, &side, step);
    else if (tier > 0)
        add_across_teams(pass, layout, tier, &side, step);
}

static bool nested_step(const rdp_pass *pass, int index, rdp_step *step)
{
    struct layout layout = layout_of(pass->size, pass->radix, pass->goal);
    if (index > 2 * layout.tiers)
        return false;
    rdp_step_begin(step, index - 1, index, false);
    add_round(pass, &layout, index - 1, true, step);
    add_round(pass, &layout, index, false, step);
    step->combines = index <= layout.tiers && step->receive_count > 0;
    return true;
}

static int nested_rounds(const rdp_pass *pass)
{
    return 2 * layout_of(pass->size, pass->radix, pass->goal).tiers;
}

static uint64_t nested_cost(const rdp_demand *demand)
{
    if (!demand->by_messages || demand->goal > RDP_TO_ALL || demand->size < 3)
        return RDP_IMPOSSIBLE;
    struct layout layout = layout_of(demand->size, demand->radix, demand->goal);
    if (layout.widths[0] < 2)
        return RDP_IMPOSSIBLE;
    uint64_t slice = demand->longest, messages = 0, scattered = 0;
    for (int tier = 0; tier < layout.tiers; tier++) {
        int members = tier ? layout.widths[tier] : (demand->size - 1) / layout.teams + 1;
        slice = rdp_divide_up(slice, (size_t)layout.widths[tier]);
        uint64_t received = (uint64_t)(members - 1) * slice * demand->element_bytes;
        if (received > RDP_NETWORK_SEGMENT_BYTES)
            return RDP_IMPOSSIBLE;
        scattered += received;
        uint64_t each = slice * demand->element_bytes > RDP_ENCLOSED_BYTES ? 4 : 2;
        messages += RDP_COST_MESSAGE + (uint64_t)(members - 2) * each * RDP_COST_HANDLING;
    }
    /* A root gathers one chunk while the others scatter the next. */
    uint64_t wires = demand->goal == RDP_TO_ALL ? 4 : demand->chunks > 1 ? 2 : 3;
    return 2 * messages + scattered * (wires * RDP_COST_WIRE + 3 * RDP_COST_STREAM);
}

const rdp_algorithm rdp_nested_slices = {
    "slices", nested_cost, nested_rounds, nested_step, false, {3, 4, 6, 8, 12, 16, 25, 33, 48}};
