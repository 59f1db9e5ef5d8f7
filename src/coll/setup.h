/* Finds a communicator's nodes, and gets the memory and the private communicator to reduce with. */
#ifndef RDP_SETUP_H
#define RDP_SETUP_H

#include "coll/context.h"

/* Collective, on a context that has only its tuning. It cannot fail: a node without shared memory
 * uses messages, and if anything else is missing, no rank's context is `fast`. */
void rdp_context_set_up(rdp_context *context, MPI_Comm comm);

/* Local. */
void rdp_context_tear_down(rdp_context *context);

#endif
