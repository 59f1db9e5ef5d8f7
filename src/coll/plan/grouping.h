/* Makes a rank's levels from where every rank is. Pure arithmetic. */
#ifndef RDP_GROUPING_H
#define RDP_GROUPING_H

#include "coll/plan/levels.h"

/* The largest first. Two ranks share one if their keys are equal up to it. */
enum { RDP_NODE, RDP_SOCKET, RDP_NUMA_NODE, RDP_CACHE, RDP_DOMAINS };

typedef struct rdp_location {
    uint64_t keys[RDP_DOMAINS];
} rdp_location;

/* locations has one for each rank. False if there is no memory. What the topology keeps does not
 * grow with the number of nodes, if ranks are dealt to them in equal blocks or in turn. */
bool rdp_topology_make(rdp_topology *topology, const rdp_location *locations, int rank, int size);

/* A no-op on all zeroes, which it leaves. */
void rdp_topology_free(rdp_topology *topology);

/* Writes, for each rank, the first one that has its node's key. False if there is no memory. */
bool rdp_find_first_on_node(const rdp_location *locations, int size, int *first);

#endif
