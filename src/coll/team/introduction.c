#include "coll/team/introduction.h"
#include "coll/team/cards.h"
#include "core/error.h"

#include <sched.h>
#include <stdlib.h>

enum { READY_BITS = 16, ATTEMPTS = 4 };

typedef struct rdp_introduction {
    atomic_flag locked;
    MPI_Request request;
    bool is_read;
    int status, failed_tests;
    uint64_t calls;
    _Atomic uint64_t *switchover; /* NULL until this rank is ready */
    rdp_card own, *cards;
} rdp_introduction;

/* A ring is kept until all its visitors have departed, which one that could not map it never does.
 */
static atomic_bool peers_were_out_of_reach;

int rdp_introduction_start(rdp_team *team, MPI_Comm comm, int own_status)
{
    rdp_introduction *introduction = calloc(1, sizeof *introduction);
    rdp_card *cards = malloc((size_t)team->size * sizeof *cards);
    int status = introduction && cards
                     ? REDOP_SUCCESS
                     : RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to meet %d ranks", team->size);
    if (!status) {
        rdp_card *own = &introduction->own;
        rdp_card_fill(own, team, own_status);
        if (peers_were_out_of_reach)
            own->head = 0;
        introduction->request = MPI_REQUEST_NULL;
        status = RDP_MPI(PMPI_Iallgather, own, sizeof *own, MPI_BYTE, cards, sizeof *own, MPI_BYTE,
                         comm, &introduction->request);
        /* A request means that the others go on, and that the MPI has the cards. */
        if (introduction->request != MPI_REQUEST_NULL)
            status = REDOP_SUCCESS;
    }
    if (status) {
        free(cards);
        free(introduction);
        rdp_team_clear(team);
        return status;
    }
    introduction->cards = cards;
    free(team->introduction);
    team->introduction = introduction;
    team->state = RDP_TEAM_INTRODUCED;
    return REDOP_SUCCESS;
}

static bool all_share_a_node(const rdp_team *team, const rdp_card *cards)
{
    for (int rank = 0; rank < team->size; rank++)
        if (!cards[rank].head || cards[rank].owner.domain != cards[0].owner.domain)
            return false;
    return team->settings.node_size == 0 || team->settings.node_size >= team->size;
}

static uint64_t switchover_word(uint64_t ready, uint64_t last_delegated, uint64_t own_last)
{
    return (last_delegated > own_last ? last_delegated : own_last) << READY_BITS | ready;
}

static uint64_t ready_in(uint64_t word)
{
    return word & ((1u << READY_BITS) - 1);
}

static int read_cards(rdp_team *team, rdp_introduction *introduction)
{
    int status = rdp_cards_check(introduction->cards, team->rank, team->size);
    /* This rank's own message may be long gone. */
    if (introduction->own.status)
        rdp_settings_read(&team->settings);
    if (status || !all_share_a_node(team, introduction->cards))
        return status;
    bool in_reach = false;
    status = rdp_cards_read(team, introduction->cards, &in_reach);
    team->ring->visitors = team->size - 1;
    if (status || !in_reach) {
        peers_were_out_of_reach = true;
        return REDOP_SUCCESS;
    }
    _Atomic uint64_t *switchover = &team->ring->neighbours[0].head->switchover;
    uint64_t word = *switchover;
    while (!atomic_compare_exchange_weak(
        switchover, &word,
        switchover_word(ready_in(word) + 1, word >> READY_BITS, introduction->calls)))
        continue;
    introduction->switchover = switchover;
    return REDOP_SUCCESS;
}

bool rdp_introduction_test(rdp_team *team, int *status)
{
    rdp_introduction *introduction = team->introduction;
    if (!introduction)
        return true;
    if (atomic_flag_test_and_set(&introduction->locked))
        return false;
    int done = introduction->is_read;
    /* A request that failed may still be using the cards, so it is tested again. */
    if (!done && RDP_MPI(PMPI_Test, &introduction->request, &done, MPI_STATUS_IGNORE)) {
        introduction->status = REDOP_ERR_MPI;
        introduction->failed_tests++;
    }
    if (!introduction->is_read && (done || introduction->failed_tests >= ATTEMPTS)) {
        introduction->is_read = true;
        /* The others may have read this rank's card, and then they write to its ring. */
        if (introduction->status && team->ring)
            team->ring->visitors = team->size - 1;
        if (done && !introduction->status)
            introduction->status = read_cards(team, introduction);
        if (done)
            free(introduction->cards);
        if (introduction->status)
            *status = introduction->status;
    }
    bool is_read = introduction->is_read;
    atomic_flag_clear(&introduction->locked);
    return is_read;
}

void rdp_introduction_count_call(rdp_team *team)
{
    rdp_introduction *introduction = team->introduction;
    while (atomic_flag_test_and_set(&introduction->locked))
        sched_yield();
    uint64_t call = ++introduction->calls;
    for (uint64_t word = introduction->switchover ? *introduction->switchover : 0;
         introduction->switchover;) {
        if (ready_in(word) == (uint64_t)team->size && call > word >> READY_BITS) {
            team->state = RDP_TEAM_READY;
            break;
        }
        if (atomic_compare_exchange_weak(introduction->switchover, &word,
                                         switchover_word(ready_in(word), word >> READY_BITS, call)))
            break;
    }
    atomic_flag_clear(&introduction->locked);
}
