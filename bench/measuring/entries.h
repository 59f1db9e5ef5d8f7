/* The inputs of a union or sparse sum, and the check of its result. Half of a rank's keys are every
 * rank's, and the rest its own, in an order that looks random. */
#ifndef BENCH_ENTRIES_H
#define BENCH_ENTRIES_H

#include "variants/contender.h"

void write_entries(const operation *op, char *to, size_t count, size_t shift);

/* Fails unless the contender's result is that of all ranks' inputs. */
void check_entries(const contender *self, size_t count, size_t shift);

#endif
