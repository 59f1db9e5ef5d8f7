/* What a tuning file can choose, and communicators that follow one choice or another. */
#ifndef BENCH_CANDIDATES_H
#define BENCH_CANDIDATES_H

#include "job.h"

enum { MAX_CANDIDATES = 96 };

typedef struct {
    char choices[160]; /* of one rule for every call; empty for redop's defaults */
    const char *file;  /* if not NULL, this tuning file is followed instead */
} candidate;

typedef struct {
    candidate each[MAX_CANDIDATES];
    size_t count;
} candidates;

/* Local. Asks the library which algorithms and radices it has. */
bool learn_methods(void);

/* Adds `base` with one more choice, for each that could matter to the job and that it leaves open.
 */
void add_variations(candidates *list, const candidate *base, const job *work);

/* Collective. A fresh duplicate of the world, already set up; MPI_COMM_NULL after a failure. */
MPI_Comm communicator_for(const candidate *way);

#endif
