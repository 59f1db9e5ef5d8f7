/* Reduces the same inputs in every way that a program might. TEST_DEVICE says where ops combine. */
#ifndef REDUCE_H
#define REDUCE_H

#include "harness.h"

#include <redop/ops.h>
#include <stdbool.h>
#include <string.h>

/* Each rank combines two parts by itself first, so that one rank runs the op too. */
#define PARTS (2 * (size_t)world_size)

/* Fails the test unless result is right. `how` names the call that gave it. */
typedef void verify_fn(const void *result, const char *how, void *data);

/* parts has PARTS arrays of count elements, the same on every rank. Bytes that are not in the op's
 * datatype start as UNTOUCHED in each result. */
void reduce_every_way(redop_op *op, const void *parts, size_t count, verify_fn *verify, void *data);
enum { UNTOUCHED = 0xa5 };

/* The same, for a result with exactly these bytes. */
void expect_every_way(redop_op *op, const void *parts, size_t count, const void *expected);

void move_to_device(redop_op *op);

/* Zeroed memory. */
void *allocate(size_t count, size_t size);

/* Often a zero of either sign, an infinity, a NaN, a subnormal or a repeat; exact as a float. */
double awkward_number(uint64_t *seed);

/* Any sign and fraction, with a biased exponent from lowest to lowest + span - 1. */
double draw_double(unsigned lowest, unsigned span, uint64_t *seed);

/* One of the four rounding modes; on x86-64 also flush-to-zero, with every exception trapped.
 * Leaving fails the test if the mode changed in between, or an exception was raised. */
void enter_odd_mode(unsigned choice);
void leave_odd_mode(void);

/* Whether a comes before b in the order that ops.h describes; neither is a NaN. */
bool is_below(double a, double b);

static inline uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double double_of(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
