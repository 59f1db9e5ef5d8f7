/* The variants that a run has. */
#ifndef BENCH_LINEUP_H
#define BENCH_LINEUP_H

#include "variants.h"

enum { MAX_CONTENDERS = MAX_VARIANTS + 1 };

/* The baseline comes first. */
typedef struct {
    contender members[MAX_CONTENDERS];
    size_t count;
} lineup;

/* Needs no MPI. */
bool choose_lineup(const options *chosen, lineup *all);

/* Collective, and fails on every rank or none. */
bool open_lineup(lineup *all);
void close_lineup(lineup *all);

void print_variants(void);

static inline bool is_control(const lineup *all, size_t member)
{
    return member > 0 && all->members[member].variant == all->members[0].variant;
}

#endif
