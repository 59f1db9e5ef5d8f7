/* A failure is noted where it happens and reported, by one rank, when the ranks next agree. */
#ifndef BENCH_FAILURE_H
#define BENCH_FAILURE_H

#include <stdbool.h>

extern int world_rank;
extern int world_size;

/* Keeps this rank's first failure. Returns false. */
bool fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* True for REDOP_SUCCESS. Otherwise it keeps redop's message. */
bool succeeded(int redop_status);

/* Collective. True if no rank has failed. Otherwise the lowest one that has prints why, once. */
bool all_well(void);

/* This rank's failure; empty if there is none. */
const char *failure_message(void);

/* For a process that has not started MPI. */
void print_failure(void);

#endif
