/* The sum of all ranks' doubles, for --op exact-sum. */
#ifndef BENCH_TOTALS_H
#define BENCH_TOTALS_H

#include "calls.h"

call_fn call_in_order_total, call_vectorised_total, call_exact_total;

/* This rank's values. Their true sum is known, and differs from one shift to the next. */
void write_terms(const operation *op, double *terms, size_t count, size_t shift);

/* Collective. */
void check_total(const contender *self, const double *terms, size_t count, size_t shift,
                 double total);

#endif
