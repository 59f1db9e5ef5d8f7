/* Values flow up a tree whose subtrees are runs of neighbours, which keeps the order for any root.
 * A result comes back down in one round, since many ranks can read one post. */
#include "coll/plan/algorithm.h"

enum { MAX_DEPTH = 31 };

/* A run of members, and the one that acts for it. */
struct run {
    int first, length, head;
};

static int part_count(const struct run *run, int radix)
{
    return run->length < radix ? run->length : radix;
}

static struct run part_of(const struct run *run, int part, int parts)
{
    int first = run->first + (int)rdp_share_start((size_t)run->length, part, parts);
    int end = run->first + (int)rdp_share_start((size_t)run->length, part + 1, parts);
    return (struct run){first, end - first,
                        first <= run->head && run->head < end ? run->head : first};
}

/* Lists the runs that the member heads, the longest first, and returns how many there are. */
static int find_runs(const rdp_pass *pass, struct run headed[MAX_DEPTH], int *parent)
{
    int count = 0;
    *parent = -1;
    for (struct run run = {0, pass->size, pass->root}; run.length > 1;) {
        if (run.head == pass->member)
            headed[count++] = run;
        else
            *parent = run.head;
        int parts = part_count(&run, pass->radix), part = 0;
        while (part + 1 < parts && part_of(&run, part + 1, parts).first <= pass->member)
            part++;
        run = part_of(&run, part, parts);
    }
    return count;
}

static void receive_from_parts(const rdp_pass *pass, const struct run *run, rdp_step *step)
{
    for (int part = 0, parts = part_count(run, pass->radix); part < parts; part++) {
        int child = part_of(run, part, parts).head, place = step->receive_count;
        if (child == pass->member)
            continue;
        rdp_step_receive(step, child, 0, pass->count);
        for (; place > 0 && step->receives[place - 1].member > child; place--) {
            rdp_transfer later = step->receives[place - 1];
            step->receives[place - 1] = step->receives[place];
            step->receives[place] = later;
        }
    }
}

/* A step takes as many of the member's runs as its fan allows, the shortest first. */
static int step_up(const rdp_pass *pass, int index, rdp_step *step)
{
    struct run headed[MAX_DEPTH];
    int parent, count = find_runs(pass, headed, &parent);
    int each = pass->fan / (pass->radix - 1), steps = count ? (count + each - 1) / each : 1;
    if (index >= steps)
        return steps;
    rdp_step_begin(step, 0, 0, count > 0);
    for (int i = index * each; i < count && i < (index + 1) * each; i++)
        receive_from_parts(pass, &headed[count - 1 - i], step);
    if (index == steps - 1 && parent >= 0) {
        rdp_step_send(step, parent, 0, pass->count);
        step->passes_on = count > 0;
    }
    return steps;
}

static bool step_down(const rdp_pass *pass, int round, rdp_step *step)
{
    rdp_step_begin(step, round, round, false);
    if (pass->member != pass->root)
        rdp_step_receive(step, pass->root, 0, pass->count);
    for (int member = 0; member < pass->size && pass->member == pass->root; member++)
        if (member != pass->root)
            rdp_step_send(step, member, 0, pass->count);
    return true;
}

static bool tree_step(const rdp_pass *pass, int index, rdp_step *step)
{
    if (pass->goal == RDP_FROM_ROOT)
        return index == 0 && step_down(pass, 0, step);
    int steps = step_up(pass, index, step);
    return index < steps ||
           (index == steps && pass->goal == RDP_TO_ALL && step_down(pass, 1, step));
}

static int tree_rounds(const rdp_pass *pass)
{
    return pass->goal == RDP_TO_ALL ? 2 : 1;
}

static uint64_t network_cost(const rdp_demand *demand)
{
    return demand->by_messages && demand->goal == RDP_TO_ROOT ? rdp_network_tree_cost(demand, 1)
                                                              : RDP_IMPOSSIBLE;
}

static uint64_t tree_cost(const rdp_demand *demand)
{
    if (demand->by_messages)
        return demand->radix == 2 ? network_cost(demand) : RDP_IMPOSSIBLE;
    uint64_t hop = rdp_hop_cost(demand);
    if (demand->goal == RDP_FROM_ROOT)
        return hop;
    bool to_all = demand->goal == RDP_TO_ALL;
    if (!to_all && demand->goal != RDP_TO_ROOT)
        return RDP_IMPOSSIBLE;
    uint64_t depth = (uint64_t)rdp_depth(demand->size, demand->radix);
    uint64_t children = rdp_min((size_t)demand->size - 1, depth * (uint64_t)(demand->radix - 1));
    return (to_all ? demand->chunks * (depth + 1) : depth) * hop +
           demand->chunks * children * RDP_COST_POLL +
           (children + (to_all ? 4 : 2)) * RDP_COST_STREAM * demand->bytes;
}

const rdp_algorithm rdp_tree = {"tree", tree_cost, tree_rounds, tree_step, false, {2, 4, 8, 16}};

/* It has a name of its own so that between nodes, `tree` has the same peers for every length. */
const rdp_algorithm rdp_wide_tree = {"wide",    network_cost, tree_rounds,
                                     tree_step, false,        {3, 4, 5, 6, 7, 8, 10, 12, 16}};

/* A broadcast by messages, down the tree of a reduction: to the longest runs first. */
static bool downward_step(const rdp_pass *pass, int index, rdp_step *step)
{
    struct run headed[MAX_DEPTH];
    int parent, count = find_runs(pass, headed, &parent);
    rdp_step_begin(step, 0, 0, false);
    if (parent >= 0)
        rdp_step_receive(step, parent, 0, pass->count);
    for (const struct run *run = headed; run < headed + count; run++)
        for (int part = 0, parts = part_count(run, pass->radix); part < parts; part++)
            if (part_of(run, part, parts).head != pass->member)
                rdp_step_send(step, part_of(run, part, parts).head, 0, pass->count);
    return index == 0;
}

const rdp_algorithm rdp_tree_downwards = {"tree", NULL, tree_rounds, downward_step, false, {2}};
