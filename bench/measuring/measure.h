/* Checks and times every contender at one size. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "statistics.h"
#include "support/machine.h"
#include "variants/lineup.h"

/* Times are seconds for one call; rates are bytes a second. */
typedef struct {
    double median, minimum, p95;
    double rate, bus_rate;
    estimate speedup; /* the baseline's time over this one's */
    double added;     /* this one's time less the baseline's */
    double exposed;   /* in the start and the wait, with computing between them; or NaN */
    double hidden;    /* the share of the call's time that this saves; or NaN */
} result;

typedef struct {
    size_t bytes;
    size_t iterations, rounds, calls_per_iteration;
    double ceiling;
    double computing; /* between a start and its wait; or NaN */
    double preempted; /* the most of any rank, as a share of the rounds' time */
    result results[MAX_CONTENDERS];
} size_results;

/* Whether calls are also timed with computing between their start and their wait. */
bool measures_overlap(const options *chosen);

/* Makes SIGINT and SIGTERM end the run as a failure, after the round in progress. */
void stop_on_signals(void);

/* Collective, and fails on every rank or none. */
bool measure_size(lineup *all, const machine *here, size_t bytes, size_results *out);

#endif
