/* What redop keeps for a communicator, or for a persistent request. It is released, with no
 * communication, when the last of its holders lets go or in MPI_Finalize. */
#ifndef RDP_TEAM_H
#define RDP_TEAM_H

#include "coll/team/channel.h"
#include "coll/team/settings.h"
#include "coll/team/workspace.h"
#include "coll/transport/ring.h"

typedef enum rdp_team_state {
    RDP_TEAM_NEW,
    RDP_TEAM_INTRODUCED, /* by a nonblocking call; see introduction.h */
    RDP_TEAM_READY,
    RDP_TEAM_DELEGATES, /* everything goes to the MPI's own collectives */
    RDP_TEAM_BROKEN,    /* an MPI call failed in the set-up, and the other ranks may not know */
} rdp_team_state;

typedef enum rdp_answer { RDP_UNASKED, RDP_YES, RDP_NO } rdp_answer;

typedef struct rdp_team {
    rdp_team_state state;
    int rank, size;
    MPI_Comm comm; /* that holds it, or MPI_COMM_NULL; under team.c's lock */
    bool inter;
    bool is_threaded;   /* MPI_THREAD_MULTIPLE */
    bool repeats;       /* it has plans that repeat.h may run */
    bool crowded;       /* the node has more ranks than cores, or than its CPU quota */
    bool spans_sockets; /* the node's ranks are bound to more than one */
    bool maps_buffers;  /* the node's ranks have the address space to map each other's */
    uint64_t calls;     /* that the engine has begun */
    uint64_t salt;      /* for stamps, since tags and memory are used again */
    rdp_ring *ring;     /* NULL if this rank is alone on its node */
    char *workspace;    /* the engine's */
    uint64_t serial;    /* tells this set-up from earlier ones that had the workspace */
    size_t workspace_bytes;
    rdp_answer long_slots, device_slots; /* whether the node has them */
    rdp_answer pulls;          /* whether its ranks may copy each other's ordinary memory */
    rdp_answer large_elements; /* whether every node has slots for them */

    /* The tasks that have been started and are not complete; see engine/progress.h. */
    atomic_int pending;
    atomic_bool busy;
    rdp_link queue, active;

    rdp_settings settings;
    rdp_topology topology;
    rdp_connection connection; /* its channel is NULL on one node */
    struct rdp_introduction *introduction;
    uint64_t last_described;
    atomic_int holders;
    rdp_link link;
} rdp_team;

/* A new team, with one holder, that is not on its communicator. */
int rdp_team_create(MPI_Comm comm, rdp_team **team);

/* Local. The communicator's team, or NULL if it has none yet. */
rdp_team *rdp_team_find(MPI_Comm comm);

/* The same if this thread found it last, and otherwise NULL. It calls no MPI function. */
rdp_team *rdp_team_recall(MPI_Comm comm);

/* Makes the communicator a holder. */
int rdp_team_attach(rdp_team *team, MPI_Comm comm);

static inline void rdp_team_hold(rdp_team *team)
{
    atomic_fetch_add_explicit(&team->holders, 1, memory_order_relaxed);
}

/* NULL is a no-op. */
void rdp_team_release(rdp_team *team);

/* Gives back all that a set-up has taken. */
void rdp_team_clear(rdp_team *team);

#endif
