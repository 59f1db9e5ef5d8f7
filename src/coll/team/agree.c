#include "coll/team/agree.h"
#include "coll/transport/insist.h"

#include <string.h>

/* One maximum finds both ends of each value: the complement's is the least. */
rdp_verdict rdp_compare_ranks(MPI_Comm comm, int status, const int64_t *values, int count)
{
    int rank = 0, inter = 0;
    int failure = RDP_MPI_INSIST(MPI_Comm_rank, comm, &rank);
    if (!failure)
        failure = RDP_MPI_INSIST(MPI_Comm_test_inter, comm, &inter);
    status = status ? status : failure;
    int64_t own[1 + 2 * RDP_MAX_COMPARED] = {0}, all[1 + 2 * RDP_MAX_COMPARED];
    int length = 1 + 2 * count;
    own[0] = status ? (int64_t)status << 32 | rank : 0;
    for (int i = 0; i < count; i++) {
        own[1 + 2 * i] = values ? values[i] : INT64_MIN;
        own[2 + 2 * i] = values ? ~values[i] : INT64_MIN;
    }
    /* An intercommunicator gives each group the other's result, so it takes two passes. */
    for (int pass = 0; pass <= inter; pass++) {
        /* If a result came with the failure, the others have theirs and will act on it. One that is
         * incomplete can spoil no data, since stamps and labels are checked again. */
        memcpy(all, own, sizeof all);
        all[0] = -1;
        failure = RDP_MPI(PMPI_Allreduce, own, all, length, MPI_INT64_T, MPI_MAX, comm);
        if (failure && all[0] < 0)
            return (rdp_verdict){failure, rank, -1, 0, 0, true};
        for (int i = 0; i < length; i++)
            own[i] = all[i] > own[i] ? all[i] : own[i];
    }
    rdp_verdict verdict = {(int)(own[0] >> 32), (int)(own[0] & INT32_MAX), -1, 0, 0, false};
    for (int i = count - 1; i >= 0; i--) {
        if (own[1 + 2 * i] != ~own[2 + 2 * i]) {
            verdict.differing = i;
            verdict.most = own[1 + 2 * i];
            verdict.least = ~own[2 + 2 * i];
        }
    }
    return verdict;
}
