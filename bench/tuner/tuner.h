/* --tune and --check-tuning: docs/tuning.md has the method. */
#ifndef BENCH_TUNER_H
#define BENCH_TUNER_H

#include "command_line/options.h"

/* Collective. */
bool run_tuner(const options *chosen);

#endif
