/* The table of variants, and those of them that a run has. */
#ifndef BENCH_VARIANTS_H
#define BENCH_VARIANTS_H

#include "contender.h"

enum { MAX_CONTENDERS = 32 };

/* The baseline comes first. */
typedef struct {
    contender members[MAX_CONTENDERS];
    size_t count;
} lineup;

/* Needs no MPI. */
bool choose_lineup(const options *chosen, lineup *all);

bool open_lineup(lineup *all);
void close_lineup(lineup *all);

void print_variants(void);

#endif
