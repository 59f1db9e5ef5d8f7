/* What redop keeps for a communicator. It is made at the first reduction, and released, with no
 * communication, when the communicator is freed or in MPI_Finalize. */
#ifndef RDP_CONTEXT_H
#define RDP_CONTEXT_H

#include "coll/lanes.h"
#include "coll/model.h"
#include "coll/node.h"
#include "coll/tuning.h"

/* What an op makes of a datatype. */
typedef struct rdp_element {
    size_t size; /* its extent; 0 if there is no fast path for it */
    bool padded; /* the datatype leaves out some of those bytes */
    rdp_margins margins;
    redop_loop_ *loop;
    uintptr_t misalignment;
} rdp_element;

/* The ranks' nodes, where there is more than one. */
typedef struct rdp_cluster {
    MPI_Comm comm; /* private */
    int *node_of;  /* for each rank */
    int *place_of; /* for each rank, on its node */
    int *leaders;  /* for each node, its first rank */
    bool in_order; /* each node is a run of neighbouring ranks */
    rdp_team_view nodes, ranks;
    char *buffers; /* RDP_LANE_BYTES for each lane */
} rdp_cluster;

/* What was chosen, for REDOP_VERBOSE. */
typedef struct rdp_route {
    int node;    /* an rdp_node_algorithm, or -1 */
    int network; /* an rdp_network_algorithm, or -1 */
    int members; /* of the network stage */
} rdp_route;

typedef struct rdp_context {
    int rank, size;
    bool inter;
    bool fast; /* false: everything goes to the MPI's own collectives */
    rdp_tuning tuning;
    char *scratch;        /* a folder's */
    char *padded;         /* for padded.c; in the same allocation */
    rdp_cluster *cluster; /* NULL on one node */

    /* Programs repeat themselves, so the last answers are kept. Only predefined handles are used as
     * keys, since others can be freed and given out again. */
    struct {
        MPI_Op op; /* MPI_OP_NULL for a closure */
        MPI_Datatype type;
        rdp_element element;
    } last_element;
    rdp_node_plan last_plan;
    rdp_route last_route;
    uint64_t last_described;

    rdp_idler idler;
    rdp_node node; /* its ring has a size of 1 if this rank is alone */
    rdp_segment segment;
    uint64_t *tokens;

    rdp_link link;
} rdp_context;

/* Local. The communicator's context, or NULL if it has none yet. */
rdp_context *rdp_context_find(MPI_Comm comm);

/* Collective. It fails on every rank or on none. */
int rdp_context_create(MPI_Comm comm, rdp_context **context);

#endif
