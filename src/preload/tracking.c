#include "preload/tracking.h"
#include "preload/report.h"
#include "preload/times.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

typedef struct tracked {
    uintptr_t request;
    uint64_t serial; /* another thread may get the same handle as soon as this one has ended */
    rdp_mode mode;
    rdp_collective collective;
    uint64_t bytes;
    int place; /* in a copy: among the requests of a call */
} tracked;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static uint64_t serials;

static int compare(const void *a, const void *b)
{
    uintptr_t left = ((const tracked *)a)->request, right = ((const tracked *)b)->request;
    return (left > right) - (left < right);
}

static tracked *find(uintptr_t request)
{
    tracked **node = tfind(&(tracked){.request = request}, &tree, compare);
    return node ? *node : NULL;
}

/* A serial of 0 stands for any. */
static void forget(uintptr_t request, uint64_t serial)
{
    pthread_mutex_lock(&lock);
    tracked *known = find(request);
    if (known && (serial == 0 || serial == known->serial)) {
        tdelete(known, &tree, compare);
        free(known);
    }
    pthread_mutex_unlock(&lock);
}

void rdp_track(const rdp_reduction *call, uint64_t bytes)
{
    uintptr_t request = (uintptr_t)*call->request;
    forget(request, 0);
    tracked *made = malloc(sizeof *made);
    if (!made)
        return;
    pthread_mutex_lock(&lock);
    *made = (tracked){request, ++serials, call->mode, call->collective, bytes, 0};
    tracked **node = tsearch(made, &tree, compare);
    if (!node || *node != made)
        free(made);
    pthread_mutex_unlock(&lock);
}

void rdp_note_mpis_request(const rdp_reduction *call, uint64_t since)
{
    uint64_t spent = rdp_times_now() - since, bytes = rdp_report_weigh(call);
    bool has_started = call->mode != RDP_PERSISTENT;
    if (has_started)
        rdp_report_count(call->mode, call->collective, RDP_PATH_FUNCTION, bytes);
    rdp_times_add(call->mode, call->collective, bytes, has_started, spent);
    rdp_track(call, bytes);
}

/* The reductions among a call's requests. They are copied, since the call may end them. */
typedef struct watch {
    const MPI_Request *requests;
    tracked *reductions;
    int count;
    uint64_t since;
} watch;

static watch begin(int count, const MPI_Request requests[])
{
    watch made = {.requests = requests};
    pthread_mutex_lock(&lock);
    for (int i = 0; tree && requests && i < count; i++) {
        const tracked *known = find((uintptr_t)requests[i]);
        if (known && !made.reductions)
            made.reductions = malloc((size_t)(count - i) * sizeof *known);
        if (known && made.reductions) {
            made.reductions[made.count] = *known;
            made.reductions[made.count++].place = i;
        }
    }
    pthread_mutex_unlock(&lock);
    made.since = made.count ? rdp_times_now() : 0;
    return made;
}

static int end(watch *call, bool starts, int code)
{
    uint64_t each = call->count ? (rdp_times_now() - call->since) / (uint64_t)call->count : 0;
    bool has_started = starts && code == MPI_SUCCESS;
    for (int i = 0; i < call->count; i++) {
        const tracked *one = &call->reductions[i];
        rdp_times_add(one->mode, one->collective, one->bytes, has_started, each);
        if (has_started)
            rdp_report_count(one->mode, one->collective, RDP_PATH_FUNCTION, one->bytes);
        if (call->requests[one->place] == MPI_REQUEST_NULL)
            forget(one->request, one->serial);
    }
    free(call->reductions);
    return code;
}

int rdp_count_start(MPI_Request *request, int (*next)(MPI_Request *))
{
    watch call = begin(1, request);
    return end(&call, true, next(request));
}

int rdp_count_starts(int count, MPI_Request requests[], int (*next)(int, MPI_Request[]))
{
    watch call = begin(count, requests);
    return end(&call, true, next(count, requests));
}

int rdp_forget_request(MPI_Request *request, int (*next)(MPI_Request *))
{
    if (request)
        forget((uintptr_t)*request, 0);
    return next(request);
}

int rdp_time_wait(MPI_Request *request, MPI_Status *status,
                  int (*next)(MPI_Request *, MPI_Status *))
{
    watch call = begin(1, request);
    return end(&call, false, next(request, status));
}

int rdp_time_test(MPI_Request *request, int *flag, MPI_Status *status,
                  int (*next)(MPI_Request *, int *, MPI_Status *))
{
    watch call = begin(1, request);
    return end(&call, false, next(request, flag, status));
}

int rdp_time_many_3(int count, MPI_Request requests[], void *c,
                    int (*next)(int, MPI_Request[], void *))
{
    watch call = begin(count, requests);
    return end(&call, false, next(count, requests, c));
}

int rdp_time_many_4(int count, MPI_Request requests[], void *c, void *d,
                    int (*next)(int, MPI_Request[], void *, void *))
{
    watch call = begin(count, requests);
    return end(&call, false, next(count, requests, c, d));
}

int rdp_time_many_5(int count, MPI_Request requests[], void *c, void *d, void *e,
                    int (*next)(int, MPI_Request[], void *, void *, void *))
{
    watch call = begin(count, requests);
    return end(&call, false, next(count, requests, c, d, e));
}
