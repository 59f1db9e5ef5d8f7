/* The cost model, which docs/algorithms.md states. Its inputs are the same on every rank, and it
 * works in whole numbers, so every rank makes the same choice. */
#ifndef RDP_MODEL_H
#define RDP_MODEL_H

#include "coll/node.h"
#include "coll/schedule.h"

typedef struct rdp_node_plan {
    rdp_collective collective;
    size_t count, size;

    rdp_node_algorithm algorithm;
    size_t chunk; /* for rdp_job; 0 if no algorithm has room for these elements */
} rdp_node_plan;

/* Fills in the plan's algorithm and chunk. forced is used if it can do the job. */
void rdp_plan_node(rdp_node_plan *plan, int ranks, int forced);

/* How many elements a rank passes to the next in one round, when there are count in all. */
size_t rdp_pipeline_chunk(size_t count, size_t size, int ranks);

/* The choice for one segment. */
rdp_network_algorithm rdp_plan_network(bool to_all, size_t bytes, int members, int forced);

#endif
