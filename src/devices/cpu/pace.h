/* Decides from measured times which runs a team shares. That depends on the op's cost, on where its
 * operands are cached, on how closely runs follow each other, and on whether cores are free. */
#ifndef RDP_PACE_H
#define RDP_PACE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts as zeros. */
typedef struct rdp_pace {
    _Atomic double cost; /* nanoseconds for an element, on one thread */
    double credit;       /* nanoseconds that sharing may still lose before it stops */
    size_t rest;         /* bytes to combine alone before it is tried again */
    size_t streak;       /* runs since it started */
    int crowding;        /* rises with trials that stall, and falls with others */
} rdp_pace;

typedef struct rdp_timing {
    size_t count, size, helpers;
    int64_t ns;
    size_t own_count; /* the caller's part */
    int64_t own_ns;
} rdp_timing;

/* The run is not even worth timing. Only this function may run beside the others. */
bool rdp_pace_ignores(const rdp_pace *pace, size_t count, size_t size);

/* How many helpers to invite, from 0 to most. */
size_t rdp_pace_helpers(const rdp_pace *pace, size_t count, size_t size, size_t most);

/* This shared run is the first of a trial. */
bool rdp_pace_is_trying(const rdp_pace *pace, const rdp_timing *run);

void rdp_pace_note(rdp_pace *pace, const rdp_timing *run);

#endif
