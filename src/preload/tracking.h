/* Follows the requests of the program's reductions, for the report. A persistent reduction counts
 * each time that it starts, and a wait or test gives its time to the reductions among its requests.
 */
#ifndef RDP_TRACKING_H
#define RDP_TRACKING_H

#include "preload/reduction.h"

/* A request has just been made for this call, whose input has these bytes. */
void rdp_track(const rdp_reduction *call, uint64_t bytes);

/* Counts and tracks a call that only the MPI runs, which began at `since` and has succeeded. */
void rdp_note_mpis_request(const rdp_reduction *call, uint64_t since);

int rdp_count_start(MPI_Request *request, int (*next)(MPI_Request *));
int rdp_count_starts(int count, MPI_Request requests[], int (*next)(int, MPI_Request[]));
int rdp_forget_request(MPI_Request *request, int (*next)(MPI_Request *));

/* Each serves the functions that have its parameters, as RDP_WAITS says. */
int rdp_time_wait(MPI_Request *request, MPI_Status *status,
                  int (*next)(MPI_Request *, MPI_Status *));
int rdp_time_test(MPI_Request *request, int *flag, MPI_Status *status,
                  int (*next)(MPI_Request *, int *, MPI_Status *));
int rdp_time_many_3(int count, MPI_Request requests[], void *c,
                    int (*next)(int, MPI_Request[], void *));
int rdp_time_many_4(int count, MPI_Request requests[], void *c, void *d,
                    int (*next)(int, MPI_Request[], void *, void *));
int rdp_time_many_5(int count, MPI_Request requests[], void *c, void *d, void *e,
                    int (*next)(int, MPI_Request[], void *, void *, void *));

#endif
