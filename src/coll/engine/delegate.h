/* A reduction that the engine does not take, through the MPI's own collective. */
#ifndef RDP_DELEGATE_H
#define RDP_DELEGATE_H

#include "coll/engine/records.h"

#include <pthread.h>

typedef struct rdp_delegate {
    rdp_records records;
    MPI_Datatype type; /* of a record */
    MPI_Op op;
    MPI_Comm comm;
    unsigned life; /* of the MPI that these handles are from */
    bool is_inter;
    bool is_persistent; /* the MPI's requests are */
    bool owns_comm;
    int piece_count; /* one call of the MPI's for each */
    MPI_Request *requests;
    int started, failed_tests;
    pthread_mutex_t combining;
    struct rdp_delegate *next_in_bucket;
} rdp_delegate;

/* Local. The job must outlive it. Close it even after a failure. */
int rdp_delegate_open(rdp_delegate *delegate, rdp_job *job, const rdp_team *team, MPI_Comm comm);
void rdp_delegate_close(rdp_delegate *delegate);

/* The outcome of these three goes to the job's combiner. */
void rdp_delegate_run(rdp_delegate *delegate);
void rdp_delegate_start(rdp_delegate *delegate);
bool rdp_delegate_test(rdp_delegate *delegate);

/* Gives the job a failure, while the MPI may be combining it on another thread. */
void rdp_delegate_note(rdp_delegate *delegate, int status);

/* Collective. Lets it be started any number of times, in any order with others, and after its
 * communicator is freed. */
int rdp_delegate_persist(rdp_delegate *delegate);

#endif
