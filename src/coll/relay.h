/* Reductions among a node's devices. Each rank has one device buffer that the others map, and the
 * rings carry only flags. The program's own buffers are never mapped: a mapping costs milliseconds,
 * and one that was kept would outlive the program's free. */
#ifndef RDP_RELAY_H
#define RDP_RELAY_H

#include "coll/node.h"

/* The most bytes in one broadcast. A device shares memory in blocks of this size. */
enum { RDP_RELAY_BROADCAST_BYTES = 2 << 20 };

/* Whether this rank could take part with this input. */
bool rdp_relay_suits(const rdp_node *node, const rdp_job *job);

/* Collective over the node, in place of any other offer. True on every rank if all of them call it
 * and their devices can map each other's memory. Any other failure is an error on all of them. */
bool rdp_relay_join(rdp_node *node, rdp_folder *folder);

/* As the functions of node.h, after rdp_relay_join. They do not use job->chunk. */
void rdp_relay_reduce(rdp_node *node, const rdp_job *job);
void rdp_relay_broadcast(rdp_node *node, const rdp_job *job, size_t first, size_t end);

/* Local. Takes over the rings' segment if the relay has to outlive its communicator. */
void rdp_relay_leave(rdp_node *node, rdp_segment *segment);

#endif
