/* The inputs of --op exact-sum and exact-dot, and the check of their total. */
#ifndef BENCH_TERMS_H
#define BENCH_TERMS_H

#include "variants/contender.h"

/* This rank's values. Their true total is known, and differs from one shift to the next. */
void write_terms(const operation *op, double *terms, size_t count, size_t shift);

/* Collective. */
void check_total(const contender *self, const double *terms, size_t count, size_t shift,
                 double total);

#endif
