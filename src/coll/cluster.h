/* A reduction over several nodes, segment by segment: each node reduces to one of its ranks, those
 * reduce among themselves by messages, and each hands the result to its node. */
#ifndef RDP_CLUSTER_H
#define RDP_CLUSTER_H

#include "coll/context.h"

/* job's root is a rank of the communicator, and its chunk is not used. */
rdp_route rdp_cluster_reduce(rdp_context *context, const rdp_job *job);

#endif
