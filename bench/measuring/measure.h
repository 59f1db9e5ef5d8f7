/* Checks and times every contender at one size. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "statistics.h"
#include "support/machine.h"
#include "variants/variants.h"

/* Times are seconds for one call; rates are bytes a second. */
typedef struct {
    double median, minimum, p95;
    double rate, bus_rate;
    estimate speedup; /* the baseline's time over this one's */
    double added;     /* this one's time less the baseline's */
} result;

typedef struct {
    size_t bytes;
    size_t iterations, rounds, calls_per_iteration;
    double ceiling;
    result results[MAX_CONTENDERS];
} size_results;

/* Makes SIGINT and SIGTERM end the run as a failure, after the round in progress. */
void stop_on_signals(void);

/* Collective, and fails on every rank or none. */
bool measure_size(const lineup *all, const machine *here, size_t bytes, size_results *out);

#endif
