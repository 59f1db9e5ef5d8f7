/* The sum of all ranks' doubles or of their products, for --op exact-sum and exact-dot. */
#ifndef BENCH_TOTALS_H
#define BENCH_TOTALS_H

#include "contender.h"

extern const call_steps in_order_steps, vectorised_steps, exact_steps;

#endif
