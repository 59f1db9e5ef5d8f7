#include "preload/starts.h"
#include "preload/report.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

typedef struct persistent {
    uintptr_t request;
    rdp_collective collective;
    uint64_t bytes;
} persistent;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *persistents;

static int compare(const void *a, const void *b)
{
    uintptr_t left = ((const persistent *)a)->request, right = ((const persistent *)b)->request;
    return (left > right) - (left < right);
}

static persistent *find(MPI_Request request)
{
    persistent **node = tfind(&(persistent){.request = (uintptr_t)request}, &persistents, compare);
    return node ? *node : NULL;
}

static void forget(MPI_Request request)
{
    pthread_mutex_lock(&lock);
    persistent *known = find(request);
    if (known)
        tdelete(known, &persistents, compare);
    pthread_mutex_unlock(&lock);
    free(known);
}

void rdp_note_mpis_request(const rdp_reduction *call)
{
    uint64_t bytes = rdp_report_weigh(call);
    if (call->mode != RDP_PERSISTENT) {
        rdp_report_count(call->mode, call->collective, RDP_PATH_FUNCTION, bytes);
        return;
    }
    forget(*call->request);
    persistent *made = malloc(sizeof *made);
    if (!made)
        return;
    *made = (persistent){(uintptr_t)*call->request, call->collective, bytes};
    pthread_mutex_lock(&lock);
    persistent **node = tsearch(made, &persistents, compare);
    if (!node || *node != made)
        free(made);
    pthread_mutex_unlock(&lock);
}

static int count_if_started(int code, int count, const MPI_Request requests[])
{
    pthread_mutex_lock(&lock);
    for (int i = 0; code == MPI_SUCCESS && i < count; i++) {
        const persistent *known = find(requests[i]);
        if (known)
            rdp_report_count(RDP_PERSISTENT, known->collective, RDP_PATH_FUNCTION, known->bytes);
    }
    pthread_mutex_unlock(&lock);
    return code;
}

int rdp_count_start(MPI_Request *request, int (*next)(MPI_Request *))
{
    return count_if_started(next(request), 1, request);
}

int rdp_count_starts(int count, MPI_Request requests[], int (*next)(int, MPI_Request[]))
{
    return count_if_started(next(count, requests), count, requests);
}

int rdp_forget_request(MPI_Request *request, int (*next)(MPI_Request *))
{
    if (request)
        forget(*request);
    return next(request);
}
