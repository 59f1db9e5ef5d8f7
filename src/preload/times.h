/* The report's account of time: what each reduction function took, by the size of its input. */
#ifndef RDP_TIMES_H
#define RDP_TIMES_H

#include "preload/reduction.h"

#include <stdio.h>

/* Nanoseconds since the machine started. */
uint64_t rdp_times_now(void);

/* A wait for a reduction adds its time, and no call. */
void rdp_times_add(rdp_mode mode, rdp_collective collective, uint64_t bytes, unsigned calls,
                   uint64_t nanoseconds);

/* run_end is when the program began to end MPI. */
void rdp_times_print(FILE *text, const char *prefix, uint64_t run_end, bool redop_ran);

#endif
