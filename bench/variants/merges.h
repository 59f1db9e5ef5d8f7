/* The variants for values of any size. */
#ifndef BENCH_MERGES_H
#define BENCH_MERGES_H

#include "contender.h"

extern const call_steps allgatherv_steps, tree_steps, sorted_steps, merged_sum_steps;

bool open_sorted(contender *self);
bool open_merged_sum(contender *self);
bool open_pure_merged_sum(contender *self);

#endif
