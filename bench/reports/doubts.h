/* Why a run's times may not be trusted. */
#ifndef BENCH_DOUBTS_H
#define BENCH_DOUBTS_H

#include "report.h"

/* All zero if there is no cause. */
typedef struct {
    size_t spoiled_sizes;
    bool share_cores;
    double preempted; /* the worst share that counts */
    double control;   /* the worst speed-up that counts */
} doubts;

typedef struct {
    char text[192];
} doubt_text;

doubts doubts_of(const report *run, const size_results *sizes, size_t count);

void add_doubts(doubts *all, doubts more);

/* The causes, separated by semicolons, each with its detail after a colon. */
doubt_text describe_doubts(doubts found);

#endif
