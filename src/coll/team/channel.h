/* The private communicators that carry messages between nodes. An MPI may have only a few thousand
 * communicators, so one channel serves every team whose ranks it has, each with tags of its own.
 * Sessions end apart from each other and from the world, so they share none. */
#ifndef RDP_CHANNEL_H
#define RDP_CHANNEL_H

#include "coll/transport/messages.h"

typedef struct rdp_connection {
    struct rdp_channel *channel;
    rdp_route route;
} rdp_connection;

/* Collective. id is a random number that is the same on every rank. False on every rank if there is
 * no communicator, tag or memory for it. */
bool rdp_connect(rdp_connection *connection, MPI_Comm comm, int size, uint64_t id);

/* Local, and a no-op without a channel. */
void rdp_disconnect(rdp_connection *connection);

#endif
