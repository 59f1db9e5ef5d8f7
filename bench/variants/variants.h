/* The table of variants. */
#ifndef BENCH_VARIANTS_H
#define BENCH_VARIANTS_H

#include "contender.h"

enum { MAX_VARIANTS = 47 };

extern const variant variants[];
extern const size_t variant_count;

#endif
