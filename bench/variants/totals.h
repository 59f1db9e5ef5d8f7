/* The sum of all ranks' doubles, for --op exact-sum. */
#ifndef BENCH_TOTALS_H
#define BENCH_TOTALS_H

#include "calls.h"

call_fn call_in_order_total, call_vectorised_total, call_exact_total;

#endif
