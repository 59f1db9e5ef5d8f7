#include "coll/team/cards.h"
#include "coll/transport/ring_memory.h"
#include "core/error.h"

#include <stdlib.h>
#include <string.h>

void rdp_card_fill(rdp_card *card, rdp_team *team, int status)
{
    static _Atomic uint64_t cards_filled;
    memset(card, 0, sizeof *card);
    card->status = status ? status : rdp_settings_read(&team->settings);
    if (card->status)
        return;
    memcpy(card->settings, team->settings.shared, sizeof card->settings);
    if (team->size == 1)
        return;
    if (team->settings.shared_memory && team->settings.node_size != 1 && !team->inter)
        team->ring = rdp_ring_create();
    rdp_shared_describe(&card->owner);
    card->salt = rdp_mix(card->owner.token, ++cards_filled);
    if (team->ring && card->owner.domain)
        card->head = rdp_place_of(team->ring->own, sizeof *team->ring->own);
    rdp_seat_find(&card->seat, team->size);
}

int rdp_cards_check(const rdp_card *cards, int rank, int size)
{
    if (cards[rank].status)
        return cards[rank].status;
    for (int other = 0; other < size; other++)
        if (cards[other].status)
            return RDP_FAIL(cards[other].status, "redop could not be set up on rank %d: %s", other,
                            redop_strerror(cards[other].status));
    int status = REDOP_SUCCESS;
    for (int other = 0; other < size && !status; other++)
        status = rdp_settings_compare(cards[rank].settings, cards[other].settings);
    return status;
}

/* Cuts each real node into the pretended ones of REDOP_NODE_SIZE. */
static bool pretend(rdp_location *locations, int size, const rdp_settings *settings)
{
    int *first = calloc(3 * (size_t)size, sizeof *first);
    bool found = first && rdp_find_first_on_node(locations, size, first);
    if (found) {
        int *population = first + size, *place = population + size, each = (int)settings->node_size;
        for (int rank = 0; rank < size; rank++)
            place[rank] = population[first[rank]]++;
        for (int rank = 0; rank < size; rank++) {
            int parts = (population[first[rank]] - 1) / each + 1;
            int part = settings->round_robin ? place[rank] % parts : place[rank] / each;
            locations[rank].keys[RDP_NODE] = (uint64_t)first[rank] << 32 | (uint64_t)part;
        }
    }
    free(first);
    return found;
}

/* Leaves this rank's node without inner levels if it is small, or if a rank may be anywhere. */
static void flatten_if_due(rdp_location *locations, const rdp_team *team, const rdp_card *cards)
{
    uint64_t node = locations[team->rank].keys[RDP_NODE];
    int population = 0;
    bool all_located = true;
    for (int rank = 0; rank < team->size; rank++) {
        if (locations[rank].keys[RDP_NODE] == node) {
            population++;
            all_located = all_located && cards[rank].seat.is_located;
        }
    }
    if (all_located && population > RDP_SMALL_NODE)
        return;
    for (int rank = 0; rank < team->size; rank++)
        locations[rank] = (rdp_location){.keys[RDP_NODE] = locations[rank].keys[RDP_NODE]};
}

static bool make_topology(rdp_team *team, const rdp_card *cards)
{
    rdp_location *locations = calloc((size_t)team->size, sizeof *locations);
    if (!locations)
        return false;
    for (int rank = 0; rank < team->size; rank++) {
        const rdp_card *card = &cards[rank];
        locations[rank] = card->seat.location;
        locations[rank].keys[RDP_NODE] =
            card->head ? card->owner.domain << 1 : (uint64_t)rank << 1 | 1;
    }
    rdp_topology_free(&team->topology);
    bool made = team->settings.node_size == 0 || pretend(locations, team->size, &team->settings);
    if (made) {
        flatten_if_due(locations, team, cards);
        made = rdp_topology_make(&team->topology, locations, team->rank, team->size);
    }
    free(locations);
    return made;
}

/* Ranks in other communicators are not seen, which is why a long wait always yields. */
static bool is_crowded(const rdp_team *team, const rdp_card *cards)
{
    uint64_t cores[RDP_CORE_WORDS] = {0};
    int spare = 0;
    for (const rdp_card *card = cards; card < cards + team->size; card++) {
        if (card->owner.domain != cards[team->rank].owner.domain)
            continue;
        spare--;
        for (int i = 0; i < RDP_CORE_WORDS; i++)
            cores[i] |= card->seat.cores[i];
    }
    for (int i = 0; i < RDP_CORE_WORDS; i++)
        spare += __builtin_popcountll(cores[i]);
    return spare < 0;
}

static bool outnumber_a_quota(const rdp_team *team, const rdp_card *cards)
{
    const rdp_card *own = &cards[team->rank];
    for (int i = 0; i < RDP_QUOTAS && own->seat.quotas.each[i].millicores; i++) {
        struct rdp_quota quota = own->seat.quotas.each[i];
        uint64_t sharers = 0;
        for (const rdp_card *card = cards; card < cards + team->size; card++)
            for (int j = 0; j < RDP_QUOTAS && card->owner.domain == own->owner.domain; j++)
                sharers += card->seat.quotas.each[j].group == quota.group;
        if (1000 * sharers > quota.millicores)
            return true;
    }
    return false;
}

static bool make_workspace(rdp_team *team)
{
    static _Atomic uint64_t set_ups;
    rdp_workspace_give_back(team->workspace, team->workspace_bytes);
    team->workspace =
        rdp_workspace_take(team->topology.node_size < team->size, &team->workspace_bytes);
    team->serial = ++set_ups;
    return team->workspace != NULL;
}

int rdp_cards_read(rdp_team *team, const rdp_card *cards, bool *in_reach)
{
    const rdp_topology *topology = &team->topology;
    if (!make_topology(team, cards) || !make_workspace(team) ||
        (team->ring && !rdp_ring_seat(team->ring, topology->place, topology->node_size)))
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory for a communicator's state");
    team->salt = cards[0].salt;
    /* Without a domain, ranks on other hosts would count too. */
    bool is_rationed = cards[team->rank].owner.domain && outnumber_a_quota(team, cards);
    if (is_rationed)
        rdp_time_is_rationed = true;
    team->crowded = is_rationed || is_crowded(team, cards);
    team->maps_buffers = *in_reach = true;
    team->spans_sockets = false;
    for (int place = 0; place < topology->node_size; place++) {
        const rdp_card *card = &cards[topology->node_ranks[place]];
        if (card->seat.location.keys[RDP_SOCKET] !=
            cards[team->rank].seat.location.keys[RDP_SOCKET])
            team->spans_sockets = true;
        if (card->seat.has_address_limit)
            team->maps_buffers = false;
        if (place != topology->place && !rdp_ring_meet(team->ring, place, &card->owner, card->head))
            *in_reach = false;
    }
    return REDOP_SUCCESS;
}
