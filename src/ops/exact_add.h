/* Adds up an array of doubles with no rounding. */
#ifndef RDP_EXACT_ADD_H
#define RDP_EXACT_ADD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RDP_EXACT_LIMBS = 34 };

/* The two signs' magnitudes are kept apart, so that a carry seldom goes far. They count 2^-1074,
 * and no array that fits in memory overflows them. */
typedef struct rdp_exact_total {
    uint64_t magnitude[2][RDP_EXACT_LIMBS]; /* by sign bit */
    bool infinity[2];
    bool nan;
} rdp_exact_total;

/* Fills *total. Returns a redop code. */
int rdp_exact_add(const double *values, size_t count, rdp_exact_total *total);

#endif
