#include "coll/setup.h"
#include "coll/padded.h"
#include "coll/relay.h"
#include "core/runtime.h"

#include <sched.h>
#include <stdlib.h>

enum { PAGE = 4096 };

/* Ranks in other communicators are not seen, which is why a long wait always yields. */
static bool is_crowded(MPI_Comm node)
{
    int size;
    MPI_Comm_size(node, &size);
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        memset(&cores, 0xff, sizeof cores);
    PMPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, node);
    return size > CPU_COUNT(&cores);
}

/* Cuts a real node into the pretended ones of REDOP_NODE_SIZE. */
static MPI_Comm pretend(MPI_Comm node, const rdp_tuning *tuning)
{
    int rank, size;
    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &size);
    if (tuning->node_size == 0 || tuning->node_size >= size)
        return node;
    int each = (int)tuning->node_size, parts = (size + each - 1) / each;
    MPI_Comm part = rdp_split(node, tuning->round_robin ? rank % parts : rank / each);
    PMPI_Comm_free(&node);
    return part;
}

/* Collective over node. Returns the first rank of this rank's node, or its own rank if it is left
 * alone. */
static int join_node(rdp_context *context, MPI_Comm node)
{
    int rank, size, first = context->rank;
    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &size);
    if (size == 1 || !context->tuning.shared_memory)
        return first;
    uint64_t *tokens = context->tokens = calloc(2 * (size_t)size, sizeof *tokens);
    context->node.sources = calloc(2 * (size_t)size, sizeof(char *));
    if (!rdp_segment_create(node, tokens && context->node.sources, (size_t)size * RDP_RING_BYTES,
                            (size_t)rank * RDP_RING_BYTES, RDP_RING_BYTES, &context->segment))
        return first;
    uint64_t token = rdp_process_token();
    PMPI_Allgather(&token, 1, MPI_UINT64_T, tokens, 1, MPI_UINT64_T, node);
    PMPI_Bcast(&first, 1, MPI_INT, 0, node);
    context->node.views = (rdp_views){.members = tokens, .member_count = size};
    rdp_ring_init(&context->node.ring, context->segment.base, rank, size, tokens + size,
                  &context->idler);
    return first;
}

/* node_of arrives holding each rank's first rank, which comes no later than the rank itself. */
static void number_nodes(rdp_cluster *cluster, int rank, int size)
{
    int nodes = 0;
    int *population = cluster->leaders;
    cluster->in_order = true;
    for (int i = 0; i < size; i++) {
        int first = cluster->node_of[i];
        int node = cluster->node_of[i] = first == i ? nodes++ : cluster->node_of[first];
        cluster->place_of[i] = population[node]++;
        cluster->in_order = cluster->in_order && node == nodes - 1;
    }
    for (int i = 0; i < size; i++)
        if (cluster->place_of[i] == 0)
            cluster->leaders[cluster->node_of[i]] = i;
    rdp_team_view_init(&cluster->nodes, cluster->node_of[rank], nodes);
    rdp_team_view_init(&cluster->ranks, rank, size);
}

/* Collective over comm, with the same answer on every rank. */
static bool join_cluster(rdp_context *context, MPI_Comm comm, int first_on_node)
{
    size_t size = (size_t)context->size;
    rdp_cluster *cluster = context->cluster = calloc(1, sizeof *cluster);
    if (cluster) {
        cluster->comm = MPI_COMM_NULL;
        cluster->node_of = calloc(3 * size, sizeof(int));
        cluster->buffers = aligned_alloc(PAGE, (size_t)RDP_LANE_COUNT * RDP_LANE_BYTES);
    }
    bool ready = cluster && cluster->node_of && cluster->buffers;
    if (!rdp_all_agree(comm, ready) || !ready)
        return false;
    cluster->comm = rdp_split(comm, 0);
    if (cluster->comm == MPI_COMM_NULL)
        return false;
    cluster->place_of = cluster->node_of + size;
    cluster->leaders = cluster->place_of + size;
    PMPI_Allgather(&first_on_node, 1, MPI_INT, cluster->node_of, 1, MPI_INT, comm);
    number_nodes(cluster, context->rank, context->size);
    return true;
}

static bool set_up_fast_paths(rdp_context *context, MPI_Comm comm)
{
    MPI_Comm node = rdp_split_by_node(comm);
    if (node == MPI_COMM_NULL)
        return false;
    bool ready = rdp_idler_start(&context->idler, is_crowded(node)) == REDOP_SUCCESS;
    context->scratch = aligned_alloc(PAGE, RDP_MAX_FAST_ELEMENT + 3 * RDP_PADDED_PIECE_BYTES);
    int first_on_node = context->rank;
    node = pretend(node, &context->tuning);
    if (node != MPI_COMM_NULL) {
        first_on_node = join_node(context, node);
        PMPI_Comm_free(&node);
    }
    if (!rdp_all_agree(comm, ready && context->scratch))
        return false;
    context->padded = context->scratch + RDP_MAX_FAST_ELEMENT;
    return context->node.ring.size == context->size || join_cluster(context, comm, first_on_node);
}

void rdp_context_set_up(rdp_context *context, MPI_Comm comm)
{
    int inter;
    MPI_Comm_test_inter(comm, &inter);
    MPI_Comm_rank(comm, &context->rank);
    MPI_Comm_size(comm, &context->size);
    context->inter = inter;
    context->idler.progress = MPI_REQUEST_NULL;
    context->last_element.type = MPI_DATATYPE_NULL;
    context->node.ring.size = 1;
    context->fast = !inter && (context->size == 1 || set_up_fast_paths(context, comm));
    if (!context->fast)
        rdp_context_tear_down(context);
}

void rdp_context_tear_down(rdp_context *context)
{
    rdp_cluster *cluster = context->cluster;
    if (cluster) {
        if (cluster->comm != MPI_COMM_NULL && rdp_mpi_usable())
            PMPI_Comm_free(&cluster->comm);
        free(cluster->buffers);
        free(cluster->node_of);
        free(cluster);
    }
    rdp_relay_leave(&context->node, &context->segment);
    rdp_segment_unmap(&context->segment);
    rdp_idler_stop(&context->idler);
    free((void *)context->node.sources);
    free(context->tokens);
    free(context->scratch);
    context->cluster = NULL;
    context->node.sources = NULL;
    context->tokens = NULL;
    context->scratch = NULL;
}
