/* The call that is tuned: a sum of doubles. */
#ifndef BENCH_JOB_H
#define BENCH_JOB_H

#include "workloads/collectives.h"

#include <redop.h>
#include <stdbool.h>

typedef struct {
    collective_kind kind; /* REDUCE, ALLREDUCE, REDUCE_SCATTER_BLOCK or SCAN */
    size_t count;
    int nodes;
    bool mappable; /* its buffers are redop_alloc's, and otherwise malloc's */
    bool fresh;    /* its input is written again before each call */
} job;

/* Local. */
bool open_jobs(size_t most_bytes);
void close_jobs(void);

size_t input_bytes(const job *work);

/* Collective, as are the rest. Returns redop's code. */
int reduce_one_number(MPI_Comm comm);

/* This rank's seconds for one call after a barrier. */
double time_job(const job *work, MPI_Comm comm);

/* Runs it once, and notes a failure unless the result is right. */
void verify_job(const job *work, MPI_Comm comm);

#endif
