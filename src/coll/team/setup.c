#include "coll/team/setup.h"
#include "coll/team/agree.h"
#include "coll/team/cards.h"
#include "coll/transport/ring_memory.h"
#include "core/error.h"

#include <stdlib.h>

enum { CARDS_ON_STACK = 32 };

/* Each is tried if some rank could not map its node's rings in the one before. */
enum { UNAIDED, INVITED, WITHOUT_STRAGGLERS, WITHOUT_RINGS };

static int failure_elsewhere(const rdp_verdict *verdict)
{
    return RDP_FAIL(verdict->status, "redop could not be set up on rank %d: %s",
                    verdict->failed_rank, redop_strerror(verdict->status));
}

/* Collective. A rank that gets no verdict cannot know what the others will do next. */
static int vote(rdp_team *team, MPI_Comm comm, int status, const int64_t *values, int count,
                rdp_verdict *verdict)
{
    *verdict = rdp_compare_ranks(comm, status, values, count);
    if (verdict->is_unknown && team)
        team->state = RDP_TEAM_BROKEN;
    if (status || verdict->is_unknown)
        return status ? status : verdict->status;
    return verdict->status ? failure_elsewhere(verdict) : REDOP_SUCCESS;
}

/* Each group would get only the other's cards. */
static int set_up_intercommunicator(rdp_team *team, MPI_Comm comm, const rdp_card *own)
{
    int64_t values[RDP_SHARED_SETTINGS];
    for (int i = 0; i < RDP_SHARED_SETTINGS; i++)
        values[i] = own->settings[i];
    rdp_verdict verdict;
    int status = vote(team, comm, own->status, values, RDP_SHARED_SETTINGS, &verdict);
    if (status || verdict.differing < 0)
        return status;
    int32_t least[RDP_SHARED_SETTINGS] = {0}, most[RDP_SHARED_SETTINGS] = {0};
    most[verdict.differing] = 1;
    return rdp_settings_compare(least, most);
}

/* Collective. *all_in_reach and *in_reach say whether every rank, and this one, maps its node. */
static int try_cards(rdp_team *team, MPI_Comm comm, const rdp_card *own, rdp_card *cards, int rank,
                     int size, bool *in_reach, bool *all_in_reach)
{
    int status =
        RDP_MPI(PMPI_Allgather, own, sizeof *own, MPI_BYTE, cards, sizeof *own, MPI_BYTE, comm);
    if (!status)
        status = rdp_cards_check(cards, rank, size);
    if (!status)
        status = rdp_cards_read(team, cards, in_reach);
    rdp_verdict verdict;
    int64_t reach = *in_reach;
    status = vote(team, comm, status, &reach, 1, &verdict);
    *all_in_reach = *in_reach && verdict.differing < 0;
    return status;
}

static int meet(rdp_team *team, MPI_Comm comm, rdp_card *own, rdp_card *cards, int rank, int size)
{
    int status = REDOP_SUCCESS;
    bool in_reach = true, all_in_reach = false;
    for (int attempt = UNAIDED; !status && !all_in_reach; attempt++) {
        if (attempt == INVITED) {
            rdp_shared_invite();
            rdp_shared_describe(&own->owner);
        }
        if (attempt == WITHOUT_RINGS || (attempt == WITHOUT_STRAGGLERS && !in_reach))
            own->head = 0;
        status = try_cards(team, comm, own, cards, rank, size, &in_reach, &all_in_reach);
        if (attempt == INVITED)
            rdp_shared_uninvite();
    }
    return status;
}

static int find_nodes(rdp_team *team, MPI_Comm comm, rdp_card *own, int rank, int size)
{
    rdp_card few[CARDS_ON_STACK];
    if (size <= CARDS_ON_STACK)
        return meet(team, comm, own, few, rank, size);
    rdp_card *cards = malloc((size_t)size * sizeof *cards);
    rdp_verdict verdict;
    int status =
        cards ? REDOP_SUCCESS : RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to meet %d ranks", size);
    status = vote(team, comm, status, NULL, 0, &verdict);
    if (!status && cards)
        status = meet(team, comm, own, cards, rank, size);
    free(cards);
    return status;
}

static rdp_team_state finish(rdp_team *team, MPI_Comm comm)
{
    if (team->inter)
        return RDP_TEAM_DELEGATES;
    if (team->topology.node_size == 1) {
        rdp_ring_leave(team->ring);
        team->ring = NULL;
    } else if (team->ring) {
        team->ring->visitors = team->ring->size - 1;
    }
    if (team->topology.node_size == team->size ||
        rdp_connect(&team->connection, comm, team->size, team->salt))
        return RDP_TEAM_READY;
    rdp_team_clear(team);
    return RDP_TEAM_DELEGATES;
}

int rdp_team_set_up(rdp_team *team, MPI_Comm comm, int status)
{
    int rank = 0, size = 1, inter = 0;
    if (team) {
        if (team->state == RDP_TEAM_BROKEN)
            return RDP_FAIL(REDOP_ERR_MPI, "an MPI call failed when this communicator was set up: "
                                           "use a duplicate of it");
        rdp_team_clear(team);
        team->state = RDP_TEAM_NEW;
        rank = team->rank;
        size = team->size;
        inter = team->inter;
    } else if (MPI_Comm_rank(comm, &rank) || MPI_Comm_size(comm, &size) ||
               MPI_Comm_test_inter(comm, &inter)) {
        return status;
    }
    rdp_card own;
    rdp_card_fill(&own, team, status);
    status = inter ? set_up_intercommunicator(team, comm, &own)
                   : find_nodes(team, comm, &own, rank, size);
    /* The others may have gone on to use this rank's ring. */
    if (team && team->state == RDP_TEAM_BROKEN && team->ring)
        team->ring->visitors = team->ring->size - 1;
    if (team && status)
        rdp_team_clear(team);
    else if (team)
        team->state = finish(team, comm);
    return status;
}
