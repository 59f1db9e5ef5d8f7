/* The run's collective, made by the contender's build of redop. */
#ifndef BENCH_REDOP_CALLS_H
#define BENCH_REDOP_CALLS_H

#include "contender.h"

extern const call_steps redop_steps;

#endif
