/* Splits doubles into fixed-point digits by vector additions.
 *
 * Adding a pivot of 1.5 * 2^e to a smaller number rounds it to a whole count of 2^(e - 52), which
 * the sum's fraction then holds. What the rounding took is exact, and goes on to the next digit. */
#ifndef RDP_EXACT_DIGITS_H
#define RDP_EXACT_DIGITS_H

#include "ops/exact_add.h"

#define INLINED static inline __attribute__((always_inline))

enum {
    DIGIT_BITS = 51,
    HEADROOM = 8, /* binades left above a block, so that its grid suits the next one too */
    LINE = 8,
    PREFETCH_LINES = 8
};

typedef double reals __attribute__((vector_size(LANES * sizeof(double))));
typedef reals unaligned_reals __attribute__((aligned(sizeof(double)), may_alias));
typedef uint64_t words __attribute__((vector_size(LANES * sizeof(double))));

typedef struct digit {
    words pivot, sum;
} digit;

/* What this asks for may lie past the array's end. */
INLINED void prefetch(const double *first, size_t stride)
{
#pragma GCC unroll 4
    for (size_t run = 0; run < RUNS; run++)
        __builtin_prefetch((const void *)((uintptr_t)(first + run * stride) +
                                          sizeof(double[PREFETCH_LINES][LINE])));
}

INLINED void start_digit(digit *self, unsigned exponent)
{
    self->sum = (words){0};
    self->pivot = self->sum + ((2 * (uint64_t)exponent + 1) << (FRACTION_BITS - 1));
}

/* Moves the upper part of *rest to the digit. If that was too large, *strayed gets a bit above the
 * fraction. strayed is NULL where it cannot be. */
INLINED void take_digit(digit *self, reals *rest, words *strayed)
{
    reals rounded = *rest + (reals)self->pivot;
    self->sum += (words)rounded;
    *rest -= rounded - (reals)self->pivot;
    if (strayed)
        *strayed |= (words)rounded ^ self->pivot;
}

INLINED uint64_t any_lane(const words *bits)
{
    uint64_t any = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        any |= (*bits)[lane];
    return any;
}

/* The digit took this many numbers. The total has extra_bits below a double's lowest. */
INLINED void deposit_digit(rdp_exact_total *total, const digit *self, size_t taken,
                           unsigned extra_bits)
{
    uint64_t sum = -(taken * self->pivot[0]);
    for (size_t lane = 0; lane < LANES; lane++)
        sum += self->sum[lane];
    bool negative = sum >> 63;
    deposit(total, negative, negative ? -sum : sum,
            position_of(exponent_of(self->pivot[0])) + extra_bits);
}

/* The grid with the fewest digits whose first takes a number with the biased exponent `largest`,
 * and whose last pivot's exponent is at most `bottom`. */
static inline rdp_exact_grid fit_grid(int largest, int bottom, int fewest, int most)
{
    int top = largest + 2;
    for (int digits = fewest; digits <= most; digits++) {
        int reach = (digits - 1) * DIGIT_BITS, slack = reach - (top - bottom);
        int scale = top + (slack / 2 < HEADROOM ? slack / 2 : HEADROOM);
        if (slack >= 0 && scale < SPECIAL_EXPONENT)
            return (rdp_exact_grid){(unsigned)digits,
                                    (unsigned)(scale > reach ? scale : reach + 1)};
    }
    return (rdp_exact_grid){0};
}

#endif
