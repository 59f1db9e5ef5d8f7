#include "coll/team/channel.h"
#include "coll/team/agree.h"
#include "coll/team/private_comm.h"
#include "core/list.h"
#include "core/runtime.h"
#include "core/vendor.h"

#include <pthread.h>
#include <redop.h>
#include <search.h>
#include <stdlib.h>

enum { MAX_CHANNELS = 32, MAX_IDLE_CHANNELS = 4, TAG_ATTEMPTS = 64, LEAST_TAG_BOUND = 32767 };

typedef struct rdp_channel {
    MPI_Comm comm;
    MPI_Group group;
    uint64_t id;     /* the same on all of its ranks */
    uint64_t origin; /* it serves only that world or session, which it must not outlive */
    int users;
    bool is_kept; /* when idle; one that reaches another job would hold the two together */
    rdp_link link;
} rdp_channel;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rdp_link channels = RDP_LIST_INIT(channels);
static int channel_count, idle_count;
static void *tags_in_use;

/* Messages that were given up may still be waiting, and MPICH 5 aborts if their communicator is
 * freed. */
static bool may_be_freed(MPI_Comm comm)
{
    int has_strays = 0;
    if (rdp_mpich_release() >= RDP_RELEASE(4, 1))
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &has_strays, MPI_STATUS_IGNORE);
    return !has_strays;
}

static void close_channel(rdp_channel *channel)
{
    if (rdp_origin_usable(channel->origin)) {
        MPI_Group_free(&channel->group);
        if (may_be_freed(channel->comm))
            PMPI_Comm_free(&channel->comm);
    }
    free(channel);
}

/* Takes a hold on each, so that they can be examined with no lock across an MPI call. */
static int hold_all(rdp_channel *held[MAX_CHANNELS])
{
    int count = 0;
    pthread_mutex_lock(&lock);
    for (rdp_link *link = channels.next; link != &channels; link = link->next) {
        held[count] = RDP_MEMBER(link, rdp_channel, link);
        idle_count -= held[count++]->users++ == 0;
    }
    pthread_mutex_unlock(&lock);
    return count;
}

static void release(rdp_channel *channel)
{
    pthread_mutex_lock(&lock);
    bool idle = --channel->users == 0;
    bool closes = idle && (!channel->is_kept || idle_count >= MAX_IDLE_CHANNELS);
    idle_count += idle && !closes;
    if (closes) {
        rdp_list_remove(&channel->link);
        channel_count--;
    }
    pthread_mutex_unlock(&lock);
    if (closes)
        close_channel(channel);
}

static void close_idle(void)
{
    rdp_channel *held[MAX_CHANNELS];
    for (int i = 0, count = hold_all(held); i < count; i++) {
        held[i]->is_kept = false;
        release(held[i]);
    }
}

/* Writes where a group's ranks are in another. False if one of them is not. */
static bool translate(MPI_Group group, int size, MPI_Group into, int *ranks)
{
    int likeness = MPI_UNEQUAL;
    for (int rank = 0; rank < size; rank++)
        ranks[rank] = ranks[size + rank] = rank;
    if (MPI_Group_compare(group, into, &likeness) ||
        (likeness != MPI_IDENT &&
         MPI_Group_translate_ranks(group, size, ranks + size, into, ranks)))
        return false;
    for (int rank = 0; rank < size; rank++)
        if (ranks[rank] == MPI_UNDEFINED)
            return false;
    return true;
}

/* Of those that have all the group's ranks, the one with the least id, with a hold on it. */
static rdp_channel *find_covering(uint64_t origin, MPI_Group group, int size, int *ranks)
{
    rdp_channel *held[MAX_CHANNELS], *best = NULL;
    int count = origin == RDP_UNKNOWN_ORIGIN ? 0 : hold_all(held);
    for (int i = 0; i < count; i++)
        if (held[i]->origin == origin && (!best || held[i]->id < best->id) &&
            translate(group, size, held[i]->group, ranks))
            best = held[i];
    for (int i = 0; i < count; i++)
        if (held[i] != best)
            release(held[i]);
    return best;
}

static bool lies_in_world(MPI_Group group, int size, int *ranks)
{
    MPI_Group world;
    if (MPI_Comm_group(MPI_COMM_WORLD, &world))
        return false;
    bool lies = translate(group, size, world, ranks);
    MPI_Group_free(&world);
    return lies;
}

static bool count_channel(int change)
{
    pthread_mutex_lock(&lock);
    bool fits = channel_count + change <= MAX_CHANNELS;
    channel_count += fits ? change : 0;
    pthread_mutex_unlock(&lock);
    return fits;
}

static bool all_succeed(MPI_Comm comm, bool succeeds)
{
    return !rdp_compare_ranks(comm, succeeds ? REDOP_SUCCESS : REDOP_ERR_LIMIT, NULL, 0).status &&
           succeeds;
}

/* Collective. It takes over *group. */
static rdp_channel *open_channel(MPI_Comm comm, MPI_Group *group, uint64_t id, uint64_t origin,
                                 bool is_kept)
{
    rdp_channel *channel = malloc(sizeof *channel);
    bool counted = channel && count_channel(1);
    MPI_Comm made = all_succeed(comm, counted) ? rdp_private_comm(comm) : MPI_COMM_NULL;
    if (made == MPI_COMM_NULL || !channel) {
        count_channel(counted ? -1 : 0);
        free(channel);
        return NULL;
    }
    *channel = (rdp_channel){made, *group, id, origin, 1, is_kept, {NULL, NULL}};
    *group = MPI_GROUP_NULL;
    rdp_at_finalize(RDP_STAGE_DEVICES, close_idle);
    pthread_mutex_lock(&lock);
    rdp_list_append(&channels, &channel->link);
    pthread_mutex_unlock(&lock);
    return channel;
}

static int compare_tags(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static bool reserve_tag(int tag)
{
    void *item = (void *)((uintptr_t)tag + 1);
    pthread_mutex_lock(&lock);
    bool reserved =
        !tfind(item, &tags_in_use, compare_tags) && tsearch(item, &tags_in_use, compare_tags);
    pthread_mutex_unlock(&lock);
    return reserved;
}

static void free_tag(int tag)
{
    pthread_mutex_lock(&lock);
    tdelete((void *)((uintptr_t)tag + 1), &tags_in_use, compare_tags);
    pthread_mutex_unlock(&lock);
}

/* Collective. Guesses, so that threads that set teams up at once need no order among them. Ranks
 * without a world ask comm for the bound, and may get another, so the least counts. */
static int agree_on_tag(MPI_Comm comm, uint64_t id, bool willing)
{
    int *bound, found = 0;
    willing = willing && !MPI_Comm_get_attr(rdp_world_usable() ? MPI_COMM_WORLD : comm, MPI_TAG_UB,
                                            &bound, &found);
    int64_t choices = (willing && found ? *bound : LEAST_TAG_BOUND) / RDP_NETWORK_LANES;
    for (uint64_t attempt = 0; attempt < TAG_ATTEMPTS; attempt++) {
        int tag = (int)(rdp_mix(id, attempt) % (uint64_t)choices) * RDP_NETWORK_LANES;
        bool reserved = willing && reserve_tag(tag);
        rdp_verdict verdict =
            rdp_compare_ranks(comm, reserved ? REDOP_SUCCESS : REDOP_ERR_LIMIT, &choices, 1);
        if (reserved && !verdict.status && verdict.differing < 0)
            return tag;
        if (reserved)
            free_tag(tag);
        if (verdict.differing >= 0 && verdict.least > 0)
            choices = verdict.least;
    }
    return -1;
}

/* Takes over ranks. */
static void set_ranks(rdp_route *route, int *ranks, int size)
{
    route->first = ranks[0];
    route->stride = ranks[1] - ranks[0];
    bool regular = true;
    for (int rank = 2; rank < size && regular; rank++)
        regular = ranks[rank] - ranks[rank - 1] == route->stride;
    route->ranks = regular ? NULL : ranks;
    if (regular)
        free(ranks);
}

bool rdp_connect(rdp_connection *connection, MPI_Comm comm, int size, uint64_t id)
{
    MPI_Group group = MPI_GROUP_NULL;
    int *ranks = calloc(2 * (size_t)size, sizeof *ranks);
    bool ready = ranks && MPI_Comm_group(comm, &group) == MPI_SUCCESS;
    uint64_t origin = rdp_origin_now();
    rdp_channel *channel = ready ? find_covering(origin, group, size, ranks) : NULL;
    int64_t found = channel ? (int64_t)channel->id : 0;
    rdp_verdict verdict = rdp_compare_ranks(comm, ready ? 0 : REDOP_ERR_NO_MEMORY, &found, 1);
    ready = ready && !verdict.status;
    if (channel && (!ready || verdict.differing >= 0)) {
        release(channel);
        channel = NULL;
    }
    if (ready && !channel)
        channel = open_channel(comm, &group, id | 1, origin,
                               origin == RDP_WORLD_ORIGIN && lies_in_world(group, size, ranks));
    int tag = -1;
    if (channel)
        tag = agree_on_tag(comm, id,
                           translate(group != MPI_GROUP_NULL ? group : channel->group, size,
                                     channel->group, ranks));
    if (group != MPI_GROUP_NULL)
        MPI_Group_free(&group);
    if (tag < 0) {
        if (channel)
            release(channel);
        free(ranks);
        return false;
    }
    *connection = (rdp_connection){channel, {.comm = channel->comm, .first_tag = tag}};
    set_ranks(&connection->route, ranks, size);
    return true;
}

void rdp_disconnect(rdp_connection *connection)
{
    if (!connection->channel)
        return;
    free_tag(connection->route.first_tag);
    free(connection->route.ranks);
    release(connection->channel);
    connection->channel = NULL;
}
