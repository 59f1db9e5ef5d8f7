#include "coll/engine/pull_trials.h"
#include "coll/engine/idle.h"

/* A trial has a few calls of each way in a row, since the first finds the other's caches. */
enum { PERIOD = 256, CALLS_OF_A_WAY = 3 };

/* Pulling also disturbs the peers' page tables, so it must win by this much. */
#define WORTHWHILE 1.05

bool rdp_pull_trials_begin(rdp_pull_trials *trials, size_t bytes)
{
    int size = 0;
    while (size + 1 < RDP_PULL_SIZES && bytes >> (size + 1) >= RDP_LEAST_PULLED_BYTES)
        size++;
    struct rdp_pull_trial *trial = &trials->sizes[size];
    unsigned phase = trial->calls++ % PERIOD;
    if (phase == 0)
        trial->costs[0] = trial->costs[1] = 0;
    if (phase == 2 * CALLS_OF_A_WAY)
        trial->pulls = trial->costs[1] > 0 && trial->costs[0] > WORTHWHILE * trial->costs[1];
    if (phase >= 2 * CALLS_OF_A_WAY)
        return trial->pulls;
    trials->running = trial;
    trials->bytes = bytes;
    trials->is_pulling = (phase >= CALLS_OF_A_WAY) != trial->pulls;
    return trials->is_pulling;
}

void rdp_pull_trials_start_clock(rdp_pull_trials *trials, bool goes_as_chosen)
{
    trials->start = rdp_nanoseconds();
    if (!goes_as_chosen)
        trials->running = NULL;
}

void rdp_pull_trials_end(rdp_pull_trials *trials)
{
    double cost = (double)(rdp_nanoseconds() - trials->start) / (double)trials->bytes;
    double *least = &trials->running->costs[trials->is_pulling];
    if (*least == 0 || cost < *least)
        *least = cost;
    trials->running = NULL;
}
