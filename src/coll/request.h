/* A reduction that outlives the call that starts it. */
#ifndef RDP_REQUEST_H
#define RDP_REQUEST_H

#include "coll/dispatch.h"
#include "coll/engine/delegate.h"

struct redop_request {
    const char *caller;
    rdp_team *team; /* held */
    rdp_checked_call checked;
    MPI_Datatype type_holder; /* is made of the call's datatype, and so keeps its handle alive */
    bool is_persistent, is_active;
    bool introduces;        /* it is complete only once its team's cards are read */
    rdp_delegate *delegate; /* NULL on the engine */
    rdp_task task;          /* a delegate has only the job of it */
};

/* Holds the call's op and datatype, and the team. It takes over what the checked call owns, even
 * after a failure. */
int rdp_request_create(const char *caller, const rdp_checked_call *checked, rdp_team *team,
                       redop_request **request);
void rdp_request_destroy(redop_request *request);

/* Sends the request to the MPI's own collective from now on. It opens the job. */
int rdp_request_delegate(redop_request *request);

void rdp_request_start(redop_request *request);

#endif
