/* Reductions among the ranks of one node, through their rings. Ranks here are places on the node,
 * in the communicator's order, and every algorithm combines in that order. */
#ifndef RDP_NODE_H
#define RDP_NODE_H

#include "coll/allocations.h"
#include "coll/call.h"
#include "coll/courier.h"
#include "coll/fold.h"
#include "coll/ring.h"

typedef enum rdp_node_algorithm {
    RDP_NODE_TREE,     /* up a tree, and for an allreduce down again */
    RDP_NODE_CHAIN,    /* from neighbour to neighbour towards the root */
    RDP_NODE_EXCHANGE, /* every rank combines everything */
    RDP_NODE_SLICES,   /* every rank combines a slice of each chunk */
    RDP_NODE_ALGORITHMS,
    /* Not chosen, but found possible when the ranks compare their buffers. */
    RDP_NODE_IN_PLACE = RDP_NODE_ALGORITHMS,
    RDP_NODE_DEVICE,
} rdp_node_algorithm;

enum { RDP_TREE_RADIX = 4, RDP_MAX_CHILDREN = 16 * (RDP_TREE_RADIX - 1) };

/* From this size, ranks compare their buffers to see if they can skip the rings. */
enum { RDP_OFFER_BYTES = 8192 };

/* A rank's place in a tree or chain. */
typedef struct rdp_family {
    rdp_node_algorithm shape;
    int root;
    int parent; /* -1 at the root */
    int member_count;
    int members[RDP_MAX_CHILDREN + 1]; /* the children and the rank itself, ascending */
} rdp_family;

typedef struct rdp_node {
    rdp_ring ring;
    rdp_courier courier;
    rdp_views views;
    const char **sources;    /* room for a pointer for each rank, twice */
    rdp_family family;       /* the last one used; member_count is 0 at first */
    struct rdp_relay *relay; /* made on first use */
    bool relay_is_impossible;
} rdp_node;

typedef struct rdp_job {
    rdp_collective collective;
    int root;
    const char *in;
    char *out;    /* NULL on a rank with no result; may equal in */
    size_t count; /* of a result */
    size_t chunk; /* elements in a round: from each rank, or for slices from each to each */
    rdp_folder *folder;
    rdp_place lent; /* where peers may read `in`; id 0 if they may not */
} rdp_job;

void rdp_node_tree(rdp_node *node, const rdp_job *job, rdp_node_algorithm shape);
void rdp_node_exchange(rdp_node *node, const rdp_job *job);
void rdp_node_slices(rdp_node *node, const rdp_job *job);

/* How chunks are cut into a slice for each rank. Offsets are in bytes. */
typedef struct rdp_slice {
    size_t in, out;
    size_t count;
} rdp_slice;

/* The most elements in a slice of this chunk; 0 past the end. */
size_t rdp_slice_length(const rdp_job *job, int ranks, size_t chunk);
rdp_slice rdp_slice_of(const rdp_job *job, int ranks, size_t chunk, size_t length, int rank);

/* Copies count elements from the root's `in`. Each other rank gets elements [first, end) at out. */
void rdp_node_broadcast(rdp_node *node, const rdp_job *job, size_t first, size_t end);

/* What a rank tells the others of its buffers. */
typedef enum rdp_offer_kind {
    RDP_OFFER_NOTHING,
    RDP_OFFER_SHARED,
    RDP_OFFER_DEVICE
} rdp_offer_kind;
typedef struct rdp_offer {
    uint64_t kind;
    rdp_place in, out;
} rdp_offer;

/* Takes a round. True on every rank if all make the same kind of offer, and then the caller
 * finishes the round. A rank that offers nothing knows the answer, so it does not wait. */
bool rdp_node_compare_offers(rdp_node *node, const rdp_offer *offer);

/* Takes a round, in which every rank waits for all and hears of any failure. */
void rdp_node_barrier(rdp_node *node, rdp_folder *folder);

/* Compares offers, and if all buffers are from redop_alloc, reduces them where they are. Otherwise
 * it returns false, with job->lent set. */
bool rdp_node_try_in_place(rdp_node *node, rdp_job *job);

/* Runs one of the algorithms that can be chosen. */
void rdp_node_run(rdp_node *node, const rdp_job *job, rdp_node_algorithm algorithm);

/* ---- For the algorithms ---- */

static inline void rdp_node_publish(rdp_node *node, const rdp_job *job, uint64_t round)
{
    rdp_ring_publish(&node->ring, round, job->folder->spoiled ? RDP_POST_SPOILED : 0);
}

static inline void rdp_node_fill(rdp_node *node, const rdp_job *job, char *post, const char *from,
                                 size_t bytes)
{
    if (job->folder->on_device)
        rdp_copy_with_device(job->folder, post, from, bytes);
    else
        rdp_courier_copy(&node->courier, post, from, bytes);
}

/* Posts the input's place, if it is lent. The caller ends with rdp_node_reclaim. */
static inline bool rdp_node_lend(rdp_node *node, const rdp_job *job, uint64_t round, int reader)
{
    if (!job->lent.id)
        return false;
    memcpy(rdp_ring_claim(&node->ring, round, reader, sizeof job->lent), &job->lent,
           sizeof job->lent);
    rdp_ring_publish(&node->ring, round, RDP_POST_LENT);
    return true;
}

/* The program may change its buffer once the call returns. */
static inline void rdp_node_reclaim(rdp_node *node, const rdp_job *job, uint64_t round, int reader)
{
    if (job->lent.id)
        rdp_ring_await_finish(&node->ring, reader, round);
}

static inline void rdp_node_post_input(rdp_node *node, const rdp_job *job, uint64_t round,
                                       int reader, size_t offset, size_t bytes)
{
    if (rdp_node_lend(node, job, round, reader))
        return;
    rdp_node_fill(node, job, rdp_ring_claim(&node->ring, round, reader, bytes), job->in + offset,
                  bytes);
    rdp_node_publish(node, job, round);
}

/* Waits for a post of `bytes`, and returns the data at post_offset in it, or at input_offset in the
 * poster's input if that is lent. */
static inline const char *rdp_node_read(rdp_node *node, const rdp_job *job, int rank,
                                        uint64_t round, size_t bytes, size_t post_offset,
                                        size_t input_offset)
{
    unsigned flags = rdp_ring_await(&node->ring, rank, round);
    if (flags & RDP_POST_SPOILED)
        job->folder->spoiled = true;
    if (!(flags & RDP_POST_LENT))
        return rdp_ring_data(&node->ring, rank, round, bytes) + post_offset;
    rdp_place place;
    memcpy(&place, rdp_ring_data(&node->ring, rank, round, sizeof place), sizeof place);
    return rdp_place_address(&node->views, place) + input_offset;
}

#endif
