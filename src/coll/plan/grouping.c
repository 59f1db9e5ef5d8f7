#include "coll/plan/grouping.h"

#include <stdlib.h>
#include <string.h>

/* A node of up to WHOLE members is one group. Otherwise a group has at most WIDEST. */
enum { WHOLE = 32, WIDEST = 16 };

struct keyed {
    uint64_t key;
    int rank;
};

static int compare_keyed(const void *left, const void *right)
{
    const struct keyed *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

bool rdp_find_first_on_node(const rdp_location *locations, int size, int *first)
{
    struct keyed *sorted = malloc((size_t)size * sizeof *sorted);
    if (!sorted)
        return false;
    for (int rank = 0; rank < size; rank++)
        sorted[rank] = (struct keyed){locations[rank].keys[RDP_NODE], rank};
    qsort(sorted, (size_t)size, sizeof *sorted, compare_keyed);
    for (int i = 0; i < size; i++)
        first[sorted[i].rank] = i > 0 && sorted[i].key == sorted[i - 1].key
                                    ? first[sorted[i - 1].rank]
                                    : sorted[i].rank;
    free(sorted);
    return true;
}

/* Adds own's level: of `count` peers, each is under the member that starts at peer head[i], and in
 * the group that starts at peer group[i]. group is NULL if there is only one. */
static bool add_level(rdp_levels *levels, bool by_messages, const int *head, const int *group,
                      int count, int own)
{
    if (count < 1)
        return false;
    int size = 0;
    for (int i = 0; i < count; i++)
        size += head[i] == i && (!group || group[i] == group[own]);
    int *heads = calloc(2 * (size_t)(unsigned)size + (size_t)count, sizeof *heads),
        *tails = heads + size, *member_of = tails + size;
    if (!heads)
        return false;
    for (int i = 0, next = 0; i < count; i++) {
        if (group && group[i] != group[own])
            member_of[i] = -1;
        else if (head[i] == i)
            heads[member_of[i] = next++] = i;
        else
            member_of[i] = member_of[head[i]];
        if (member_of[i] >= 0)
            tails[member_of[i]] = i;
    }
    rdp_level *level = &levels->each[levels->count++];
    *level = (rdp_level){by_messages, size, member_of[own], 0, count, heads, member_of};

    int stride = size > 1 ? heads[1] : count;
    bool in_blocks = stride > 0, in_turn = size > 0;
    for (int i = 0; i < count; i++) {
        in_blocks = in_blocks && member_of[i] == i / stride;
        in_turn = in_turn && member_of[i] == i % size;
    }
    if (in_blocks || in_turn) {
        *level = (rdp_level){by_messages, size, level->member, in_blocks ? stride : 0,
                             count,       NULL, NULL};
        free(heads);
    }
    return true;
}

/* Merges the node's places into ever larger groups. Each array has a place's first place in:
 * head, what it has merged into; domain, what it may merge into; group, the level being made. */
struct merger {
    const rdp_topology *topology;
    const rdp_location *locations;
    bool in_order;
    int *head, *domain, *group, *members, *open;
};

static bool share(const struct merger *merger, int place, int other, int depth)
{
    const int *ranks = merger->topology->node_ranks;
    if (merger->in_order && ranks[place] - ranks[other] != place - other)
        return false;
    return memcmp(&merger->locations[ranks[place]], &merger->locations[ranks[other]],
                  (size_t)(depth + 1) * sizeof(uint64_t)) == 0;
}

static void find_domains(const struct merger *merger, int depth)
{
    for (int place = 0; place < merger->topology->node_size; place++) {
        int lowest = merger->in_order && place > 0 ? place - 1 : 0, other = place - 1;
        while (other >= lowest && !share(merger, place, other, depth))
            other--;
        merger->domain[place] = other >= lowest ? merger->domain[other] : place;
    }
}

/* Cuts each domain's members into even groups. False if every domain has only one. */
static bool find_groups(const struct merger *merger, bool first_level)
{
    int count = merger->topology->node_size;
    bool merges = false;
    memset(merger->members, 0, (size_t)count * sizeof(int));
    for (int place = 0; place < count; place++)
        if (merger->head[place] == place && ++merger->members[merger->domain[place]] > 1)
            merges = true;
    for (int domain = 0; domain < count; domain++) {
        size_t members = (size_t)merger->members[domain];
        bool whole = first_level && members == (size_t)count && count <= WHOLE;
        if (members > 0 && !whole)
            merger->members[domain] = (int)rdp_divide_up(members, rdp_divide_up(members, WIDEST));
    }
    /* From here `members` is a domain's width, and `open` has its newest group and their number. */
    int *newest = merger->open, *seen = merger->open + count;
    memset(seen, 0, (size_t)count * sizeof(int));
    for (int place = 0; place < count; place++) {
        int domain = merger->domain[place], head = merger->head[place];
        if (head == place && seen[domain]++ % merger->members[domain] == 0)
            newest[domain] = place;
        merger->group[place] = head == place ? newest[domain] : merger->group[head];
    }
    return merges;
}

static bool add_node_levels(const struct merger *merger, rdp_levels *levels)
{
    int count = merger->topology->node_size;
    for (int place = 0; place < count; place++)
        merger->head[place] = place;
    for (int depth = RDP_DOMAINS - 1; depth >= RDP_NODE; depth--) {
        find_domains(merger, depth);
        while (find_groups(merger, levels->count == 0)) {
            if (levels->count == RDP_MAX_LEVELS - 1 ||
                !add_level(levels, false, merger->head, merger->group, count,
                           merger->topology->place))
                return false;
            memcpy(merger->head, merger->group, (size_t)count * sizeof(int));
        }
    }
    return true;
}

/* first has each rank's first rank on its node. In order, a node counts anew after each break. */
static bool add_levels(const struct merger *merger, int *first, rdp_levels *levels)
{
    const rdp_topology *topology = merger->topology;
    const rdp_location *locations = merger->locations;
    for (int rank = 1; rank < topology->size && merger->in_order; rank++)
        first[rank] = locations[rank].keys[RDP_NODE] == locations[rank - 1].keys[RDP_NODE]
                          ? first[rank - 1]
                          : rank;
    return add_node_levels(merger, levels) &&
           (topology->node_size == topology->size ||
            add_level(levels, true, first, NULL, topology->size, topology->rank));
}

static bool find_node(rdp_topology *topology, const int *first)
{
    for (int rank = 0; rank < topology->size; rank++)
        topology->node_size += first[rank] == first[topology->rank];
    int *ranks = calloc(rdp_max((size_t)topology->node_size, 1), sizeof *ranks);
    topology->node_ranks = ranks;
    for (int rank = 0, place = 0; ranks && rank < topology->size; rank++) {
        if (rank == topology->rank)
            topology->place = place;
        if (first[rank] == first[topology->rank])
            ranks[place++] = rank;
    }
    return ranks != NULL;
}

bool rdp_topology_make(rdp_topology *topology, const rdp_location *locations, int rank, int size)
{
    *topology = (rdp_topology){.rank = rank, .size = size};
    int *first = calloc((size_t)size, sizeof *first), *room = NULL;
    bool made =
        first && rdp_find_first_on_node(locations, size, first) && find_node(topology, first);
    size_t count = (size_t)topology->node_size;
    made = made && (room = calloc(6 * rdp_max(count, 1), sizeof *room));
    for (int in_order = 0; in_order <= 1 && made; in_order++) {
        struct merger merger = {topology,     locations,        in_order,         room,
                                room + count, room + 2 * count, room + 3 * count, room + 4 * count};
        made = add_levels(&merger, first, in_order ? &topology->in_order : &topology->any_order);
    }
    topology->flat.count = size > 1;
    topology->flat.each[0] =
        (rdp_level){topology->node_size < size, size, rank, 1, size, NULL, NULL};
    free(room);
    free(first);
    if (!made)
        rdp_topology_free(topology);
    return made;
}

void rdp_topology_free(rdp_topology *topology)
{
    for (int i = 0; i < RDP_MAX_LEVELS; i++) {
        free((void *)topology->any_order.each[i].heads);
        free((void *)topology->in_order.each[i].heads);
    }
    free((void *)topology->node_ranks);
    *topology = (rdp_topology){0};
}
