/* Lets ranks find out whether they all hold the same values, through the MPI's own collective. */
#ifndef RDP_AGREE_H
#define RDP_AGREE_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

enum { RDP_MAX_COMPARED = 8 };

typedef struct rdp_verdict {
    int status; /* a failure on some rank, or REDOP_SUCCESS */
    int failed_rank;
    int differing; /* the first value that differs, or -1 */
    int64_t least, most;
    bool is_unknown; /* the comparison itself failed, and perhaps only here */
} rdp_verdict;

/* Collective, over both groups of an intercommunicator. The verdict is the same on every rank.
 * A rank with NULL values has no say on them. */
rdp_verdict rdp_compare_ranks(MPI_Comm comm, int status, const int64_t *values, int count);

#endif
