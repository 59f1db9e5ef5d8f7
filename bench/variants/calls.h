/* The reductions that are timed. Each makes the run's collective on count elements. */
#ifndef BENCH_CALLS_H
#define BENCH_CALLS_H

#include "contender.h"

typedef void call_fn(const contender *self, const void *send, void *recv, int count);

call_fn call_mpi, call_pmpi, call_mpi_by_field, call_redop;

/* Whether this rank gets a result. */
bool receives(const options *chosen);

/* Elements that a rank contributes, for a call's count. */
size_t input_count(const options *chosen, size_t count);

#endif
