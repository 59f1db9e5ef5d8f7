/* A nonblocking reduction on the engine, as one of MPI's generalized requests. The MPI's own
 * progress runs it, so every MPI_Wait, MPI_Test and blocking call does. */
#ifndef RDP_PRELOAD_REQUEST_H
#define RDP_PRELOAD_REQUEST_H

#include "preload/communicators.h"

/* Waits for nobody. The request keeps its own hold on all that it needs. Returns an MPI code: a
 * failure has been through the error handler. */
int rdp_start_request(const rdp_record *record, const rdp_reduction *call,
                      const rdp_pairing *pairing, const rdp_method *method);

#endif
