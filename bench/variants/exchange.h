/* The least that an allreduce of one double can cost on a node: each rank stores its value in
 * shared memory and reads the others', with no arguments to check and no progress to make. */
#ifndef BENCH_EXCHANGE_H
#define BENCH_EXCHANGE_H

#include "contender.h"

/* Collective. Contenders share one exchange. */
bool open_exchange(contender *self);
void close_exchange(void);

extern const call_steps exchange_steps, line_each_steps;

#endif
