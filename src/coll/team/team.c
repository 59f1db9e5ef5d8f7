#include "coll/team/team.h"
#include "coll/plan/grouping.h"
#include "coll/transport/insist.h"
#include "coll/transport/ring_memory.h"
#include "core/runtime.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rdp_link teams = RDP_LIST_INIT(teams);
static atomic_int key = MPI_KEYVAL_INVALID;

/* An attribute look-up takes as long as a small reduction. A freed communicator's handle is given
 * out again, so each one that goes outdates every thread's memory. */
static _Atomic uint64_t detachments = 1;
static _Thread_local struct {
    MPI_Comm comm;
    rdp_team *team;
    uint64_t detachments;
} last;

void rdp_team_clear(rdp_team *team)
{
    rdp_disconnect(&team->connection);
    rdp_ring_leave(team->ring);
    rdp_topology_free(&team->topology);
    rdp_workspace_give_back(team->workspace, team->workspace_bytes);
    team->repeats = false;
    team->ring = NULL;
    team->workspace = NULL;
}

void rdp_team_release(rdp_team *team)
{
    if (!team || atomic_fetch_sub(&team->holders, 1) > 1)
        return;
    pthread_mutex_lock(&lock);
    rdp_list_remove(&team->link);
    pthread_mutex_unlock(&lock);
    rdp_team_clear(team);
    free(team->introduction);
    free(team);
}

/* A team keeps its struct for whatever still holds it. */
static void clear_all(void)
{
    detachments++;
    key = MPI_KEYVAL_INVALID;
    for (rdp_link *link = teams.next; link != &teams; link = link->next) {
        rdp_team *team = RDP_MEMBER(link, rdp_team, link);
        rdp_team_clear(team);
        team->comm = MPI_COMM_NULL;
    }
}

int rdp_team_create(MPI_Comm comm, rdp_team **made)
{
    int rank, size, inter, level;
    int status = RDP_MPI_INSIST(MPI_Comm_rank, comm, &rank);
    if (!status)
        status = RDP_MPI_INSIST(MPI_Comm_size, comm, &size);
    if (!status)
        status = RDP_MPI_INSIST(MPI_Comm_test_inter, comm, &inter);
    if (!status)
        status = RDP_MPI_INSIST(MPI_Query_thread, &level);
    if (status)
        return status;
    rdp_team *team = calloc(1, sizeof *team);
    if (!team)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory for a communicator's state");
    team->comm = MPI_COMM_NULL;
    team->rank = rank;
    team->size = size;
    team->inter = inter;
    team->is_threaded = level == MPI_THREAD_MULTIPLE;
    team->holders = 1;
    team->queue = (rdp_link)RDP_LIST_INIT(team->queue);
    team->active = (rdp_link)RDP_LIST_INIT(team->active);
    rdp_at_finalize(RDP_STAGE_OPS, clear_all);
    pthread_mutex_lock(&lock);
    rdp_list_append(&teams, &team->link);
    pthread_mutex_unlock(&lock);
    *made = team;
    return REDOP_SUCCESS;
}

static void set_comm(rdp_team *team, MPI_Comm comm)
{
    pthread_mutex_lock(&lock);
    team->comm = comm;
    pthread_mutex_unlock(&lock);
}

static int on_delete(MPI_Comm comm, int keyval, void *team, void *unused)
{
    (void)comm;
    (void)keyval;
    (void)unused;
    detachments++;
    set_comm(team, MPI_COMM_NULL);
    rdp_team_release(team);
    return MPI_SUCCESS;
}

int rdp_team_attach(rdp_team *team, MPI_Comm comm)
{
    int status = REDOP_SUCCESS;
    if (key == MPI_KEYVAL_INVALID) {
        int made, none = MPI_KEYVAL_INVALID;
        status =
            RDP_MPI_INSIST(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_delete, &made, NULL);
        if (!status && !atomic_compare_exchange_strong(&key, &none, made))
            MPI_Comm_free_keyval(&made);
    }
    if (!status)
        status = RDP_MPI_INSIST(MPI_Comm_set_attr, comm, key, team);
    if (status)
        return status;
    rdp_team_hold(team);
    set_comm(team, comm);
    return REDOP_SUCCESS;
}

/* To take a failed look-up for "none" would start a set-up that no other rank joins. */
static __attribute__((cold)) rdp_team *search(MPI_Comm comm)
{
    rdp_team *found = NULL;
    pthread_mutex_lock(&lock);
    for (rdp_link *link = teams.next; link != &teams && !found; link = link->next)
        if (RDP_MEMBER(link, rdp_team, link)->comm == comm)
            found = RDP_MEMBER(link, rdp_team, link);
    pthread_mutex_unlock(&lock);
    return found;
}

rdp_team *rdp_team_recall(MPI_Comm comm)
{
    bool is_known = last.detachments == atomic_load_explicit(&detachments, memory_order_acquire) &&
                    last.comm == comm;
    return is_known ? last.team : NULL;
}

rdp_team *rdp_team_find(MPI_Comm comm)
{
    uint64_t now = atomic_load_explicit(&detachments, memory_order_acquire);
    if (last.detachments == now && last.comm == comm)
        return last.team;
    rdp_team *team;
    int found = 0;
    if (key != MPI_KEYVAL_INVALID && MPI_Comm_get_attr(comm, key, &team, &found))
        return search(comm);
    if (!found)
        return NULL;
    last.comm = comm;
    last.team = team;
    last.detachments = now;
    return team;
}
