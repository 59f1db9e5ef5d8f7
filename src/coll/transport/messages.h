/* MPI messages between ranks that share no memory. Every transfer opens with an envelope, whose
 * stamp is checked as a post's is. Short data goes in the same message, and long data in a second.
 */
#ifndef RDP_MESSAGES_H
#define RDP_MESSAGES_H

#include "coll/plan/plan.h"

#include <mpi.h>

typedef struct rdp_envelope {
    uint64_t stamp;
    uint64_t following; /* bytes in the second message; 0 if there is none */
} rdp_envelope;

/* How a communicator's ranks are reached. */
typedef struct rdp_route {
    MPI_Comm comm; /* private, and it returns errors */
    int first_tag; /* then one for each further lane */
    /* A rank's rank there is ranks[rank], or with no table, first + stride * rank. */
    int first, stride;
    int *ranks;
} rdp_route;

/* Messages that are waited for together. All zero at first. */
typedef struct rdp_batch {
    int count, failures;
    MPI_Request requests[2 * RDP_MAX_FAN];
} rdp_batch;

/* A call that fails is tried again, so that the peer is not left waiting. These return the first
 * failure all the same. */
int rdp_batch_send(rdp_batch *batch, const rdp_route *route, int lane, int rank, const void *data,
                   size_t bytes);
int rdp_batch_receive(rdp_batch *batch, const rdp_route *route, int lane, int rank, void *data,
                      size_t bytes);

/* True once the batch is empty again. A failure sets *status. */
bool rdp_batch_test(rdp_batch *batch, int *status);

#endif
