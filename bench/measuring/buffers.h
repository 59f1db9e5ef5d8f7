/* The buffers of a run. Variants on one kind of memory share them, so none has luckier pages. */
#ifndef BENCH_BUFFERS_H
#define BENCH_BUFFERS_H

#include "data.h"
#include "support/machine.h"
#include "variants/lineup.h"

/* Collective. Makes room for the largest size, or fails on every rank. */
bool open_buffers(lineup *all, const machine *here);
void close_buffers(lineup *all);

/* Collective. Renews the buffers that are allocated for each size, or fails on every rank. */
bool fit_buffers(const lineup *all, size_t count);

/* Readies the buffers for timed calls of count elements. */
void prime_buffers(const lineup *all, size_t count);

/* The start of a contender's buffers. */
operands first_operands(const contender *self);

/* Where its next calls go: the same place, unless buffers rotate. */
void next_operands(const contender *self, operands *at, size_t calls);

#endif
