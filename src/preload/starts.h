/* Counts the reductions that only the MPI runs. A persistent one counts each time that it starts.
 */
#ifndef RDP_STARTS_H
#define RDP_STARTS_H

#include "preload/reduction.h"

/* The MPI has just made a request for this call. */
void rdp_note_mpis_request(const rdp_reduction *call);

int rdp_count_start(MPI_Request *request, int (*next)(MPI_Request *));
int rdp_count_starts(int count, MPI_Request requests[], int (*next)(int, MPI_Request[]));
int rdp_forget_request(MPI_Request *request, int (*next)(MPI_Request *));

#endif
