/* The total of one array's terms, and how a double's bits are added to it. */
#ifndef RDP_EXACT_TOTAL_H
#define RDP_EXACT_TOTAL_H

#include "ops/exact_text.h"

#define SIGN_BIT (UINT64_C(1) << 63)
#define FRACTION_MASK ((UINT64_C(1) << FRACTION_BITS) - 1)

enum {
    FRACTION_BITS = 52,
    SPECIAL_EXPONENT = 0x7ff,
    DOT_EXTRA_BITS = 1074 /* that a dot product's total has below a double's lowest */
};

/* The two signs' magnitudes are kept apart, so that a carry seldom goes far. No array that fits in
 * memory overflows them. A sum uses only the first RDP_EXACT_SUM_LIMBS. */
typedef struct rdp_exact_total {
    uint64_t magnitude[2][RDP_EXACT_DOT_LIMBS]; /* by sign bit */
    uint64_t flags;
} rdp_exact_total;

static inline uint64_t bits_at(const double *value)
{
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    return bits;
}

static inline unsigned exponent_of(uint64_t bits)
{
    return bits >> FRACTION_BITS & SPECIAL_EXPONENT;
}

static inline uint64_t significand_of(uint64_t bits)
{
    return (bits & FRACTION_MASK) | (uint64_t)(exponent_of(bits) != 0) << FRACTION_BITS;
}

/* Which bit of the total is the lowest of a significand with this exponent. */
static inline unsigned position_of(unsigned exponent)
{
    return exponent - (exponent != 0);
}

static inline void deposit(rdp_exact_total *total, bool negative, uint64_t amount,
                           unsigned position)
{
    uint64_t *limb = &total->magnitude[negative][position / 64];
    unsigned shift = position % 64;
    uint64_t upper = amount >> 1 >> (63 - shift);
    upper += __builtin_add_overflow(limb[0], amount << shift, &limb[0]);
    if (__builtin_add_overflow(limb[1], upper, &limb[1]))
        for (limb += 2; ++*limb == 0;)
            limb++;
}

static inline bool is_nan(uint64_t bits)
{
    return exponent_of(bits) == SPECIAL_EXPONENT && bits & FRACTION_MASK;
}

static inline void note_special(rdp_exact_total *total, bool nan, bool negative)
{
    total->flags |= nan        ? RDP_EXACT_SAW_NAN
                    : negative ? RDP_EXACT_SAW_MINUS_INFINITY
                               : RDP_EXACT_SAW_PLUS_INFINITY;
}

#endif
