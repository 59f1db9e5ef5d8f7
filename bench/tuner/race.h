/* Finds the quickest of some challengers, and how it compares with an incumbent. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include "candidates.h"
#include "measuring/statistics.h"

typedef struct {
    double seconds;   /* to aim for */
    double deadline;  /* by this rank's MPI_Wtime */
    double threshold; /* the final goes on while its interval has this speed-up in it */
} race_terms;

typedef struct {
    candidate challenger;
    estimate speedup; /* of the challenger, measured after it was picked */
} race_result;

/* Collective, and the same on every rank. False after a failure, or if the deadline came first. */
bool run_race(const job *work, const candidate *incumbent, const candidates *challengers,
              const race_terms *terms, race_result *result);

#endif
