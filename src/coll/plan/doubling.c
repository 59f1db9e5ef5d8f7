/* Recursive exchange. The group is cut into `radix` runs of neighbours, again and again. From the
 * bottom up, each member gets the value of every other part of its run, from the member that has
 * its position there. */
#include "coll/plan/algorithm.h"

enum { MAX_DEPTH = 31 };

struct merge {
    int first, length, parts;
    int part, position; /* the member's */
};

static int part_start(const struct merge *merge, int part)
{
    return merge->first + (int)rdp_share_start((size_t)merge->length, part, merge->parts);
}

static int part_length(const struct merge *merge, int part)
{
    return part_start(merge, part + 1) - part_start(merge, part);
}

/* Lists the member's merges, the last first, and returns how many there are. */
static int find_merges(const rdp_pass *pass, struct merge merges[MAX_DEPTH])
{
    int count = 0;
    for (int first = 0, length = pass->size; length > 1; count++) {
        struct merge *merge = &merges[count];
        *merge = (struct merge){first, length, length < pass->radix ? length : pass->radix, 0, 0};
        while (part_start(merge, merge->part + 1) <= pass->member)
            merge->part++;
        first = part_start(merge, merge->part);
        length = part_length(merge, merge->part);
        merge->position = pass->member - first;
    }
    return count;
}

/* The last members of longer parts have no match in a shorter one, whose members share them out. */
static int serving_position(int part, int position, int length_of_server)
{
    return position < length_of_server ? position : part % length_of_server;
}

static void add_receives(const struct merge *merge, size_t count, rdp_step *step)
{
    for (int part = 0; part < merge->parts; part++) {
        int position = serving_position(merge->part, merge->position, part_length(merge, part));
        if (part != merge->part)
            rdp_step_receive(step, part_start(merge, part) + position, 0, count);
    }
}

static void add_sends(const struct merge *merge, size_t count, rdp_step *step)
{
    int own_length = part_length(merge, merge->part);
    for (int i = 1; i < merge->parts; i++) {
        int part = (merge->part + i) % merge->parts;
        int first = part_start(merge, part), length = part_length(merge, part);
        if (merge->position < length)
            rdp_step_send(step, first + merge->position, 0, count);
        if (length > own_length &&
            serving_position(part, own_length, own_length) == merge->position)
            rdp_step_send(step, first + own_length, 0, count);
    }
}

static int doubling_rounds(const rdp_pass *pass)
{
    return rdp_depth(pass->size, pass->radix);
}

static bool doubling_step(const rdp_pass *pass, int index, rdp_step *step)
{
    struct merge merges[MAX_DEPTH];
    int left = find_merges(pass, merges) - index;
    if (left < 0)
        return false;
    int round = doubling_rounds(pass) - left;
    rdp_step_begin(step, round - 1, round, index > 0);
    if (index > 0)
        add_receives(&merges[left], pass->count, step);
    if (left > 0)
        add_sends(&merges[left - 1], pass->count, step);
    return true;
}

static uint64_t doubling_cost(const rdp_demand *demand)
{
    if (!demand->by_messages || demand->goal != RDP_TO_ALL)
        return RDP_IMPOSSIBLE;
    return rdp_network_tree_cost(demand, 2);
}

const rdp_algorithm rdp_doubling = {"tree",        doubling_cost, doubling_rounds,
                                    doubling_step, false,         {2}};
const rdp_algorithm rdp_wide_doubling = {
    "wide", doubling_cost, doubling_rounds, doubling_step, false, {3, 4, 5, 6, 7, 8, 10, 12, 16}};
