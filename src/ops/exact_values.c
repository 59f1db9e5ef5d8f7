/* The terms of a sum. A block that spans at most 100 binades takes two or three digits. */
#include "ops/exact_digits.h"

enum { MAX_DIGITS = 3 };

static inline const double *run_of(rdp_exact_block of, size_t run)
{
    return of.x + run * of.stride;
}

static bool is_minus_zero(const double *value, const double *same)
{
    (void)same;
    return bits_at(value) == SIGN_BIT;
}

static void note_special_value(rdp_exact_total *total, uint64_t bits)
{
    note_special(total, is_nan(bits), bits >> 63);
}

static void add_directly(rdp_exact_total *total, const double *values, const double *same,
                         size_t count)
{
    (void)same;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = bits_at(&values[i]);
        if (exponent_of(bits) == SPECIAL_EXPONENT)
            note_special_value(total, bits);
        else
            deposit(total, bits >> 63, significand_of(bits), position_of(exponent_of(bits)));
    }
}

/* ---- The table ---- */

static __attribute__((cold)) void carry_from_bin(rdp_exact_total *total, size_t bin)
{
    deposit(total, bin > SPECIAL_EXPONENT, 1, position_of(bin & SPECIAL_EXPONENT) + 64);
}

INLINED void add_to_bin(rdp_exact_total *total, uint64_t *bins, uint64_t bits)
{
    size_t bin = bits >> FRACTION_BITS;
    if (__builtin_add_overflow(bins[bin], significand_of(bits), &bins[bin]))
        carry_from_bin(total, bin);
}

static void add_to_table(rdp_exact_total *total, rdp_exact_table *table, rdp_exact_block values)
{
    _Static_assert(RUNS == 4, "the runs are written out, since clang will not unroll them");
    uint64_t *bins = table->values;
    for (size_t i = 0; i < values.length; i++) {
        add_to_bin(total, bins, bits_at(run_of(values, 0) + i));
        add_to_bin(total, bins, bits_at(run_of(values, 1) + i));
        add_to_bin(total, bins, bits_at(run_of(values, 2) + i));
        add_to_bin(total, bins, bits_at(run_of(values, 3) + i));
    }
    if (!bins[SPECIAL_EXPONENT] && !bins[VALUE_BINS - 1])
        return;
    bins[SPECIAL_EXPONENT] = bins[VALUE_BINS - 1] = 0;
    for (size_t run = 0; run < RUNS; run++)
        for (size_t i = 0; i < values.length; i++)
            if (exponent_of(bits_at(run_of(values, run) + i)) == SPECIAL_EXPONENT)
                note_special_value(total, bits_at(run_of(values, run) + i));
}

static void empty_table(rdp_exact_total *total, const rdp_exact_table *table)
{
    const uint64_t *bins = table->values;
    for (size_t bin = 0; bin < VALUE_BINS; bin++)
        if (bins[bin])
            deposit(total, bin > SPECIAL_EXPONENT, bins[bin], position_of(bin & SPECIAL_EXPONENT));
}

/* ---- The split ---- */

/* Fails if a value is too large for the first digit or has bits below the last. */
INLINED bool split(rdp_exact_total *total, rdp_exact_block values, unsigned count, unsigned scale)
{
    digit digits[MAX_DIGITS];
    words strayed = {0}, left_over = {0};
#pragma GCC unroll 3
    for (unsigned d = 0; d < count; d++)
        start_digit(&digits[d], scale - d * DIGIT_BITS);

    for (size_t i = 0; i < values.length; i += LANES) {
        if (i % LINE == 0)
            prefetch(values.x + i, values.stride);
        reals rest[RUNS];
#pragma GCC unroll 3
        for (unsigned d = 0; d < count; d++) {
#pragma GCC unroll 4
            for (size_t j = 0; j < RUNS; j++) {
                if (d == 0)
                    rest[j] = *(const unaligned_reals *)(run_of(values, j) + i);
                take_digit(&digits[d], &rest[j], d == 0 ? &strayed : NULL);
                if (d == count - 1)
                    left_over |= (words)rest[j];
            }
        }
    }

    if (any_lane(&strayed) >> FRACTION_BITS || any_lane(&left_over) << 1)
        return false;
#pragma GCC unroll 3
    for (unsigned d = 0; d < count; d++)
        deposit_digit(total, &digits[d], RUNS * values.length, 0);
    return true;
}

#define DEFINE_SPLIT(name, ...)                                                                    \
    static __attribute__((__VA_ARGS__)) bool name(rdp_exact_total *total, rdp_exact_block values,  \
                                                  rdp_exact_grid on)                               \
    {                                                                                              \
        return on.digits == 2 ? split(total, values, 2, on.scale)                                  \
                              : split(total, values, MAX_DIGITS, on.scale);                        \
    }

/* noinline keeps the additions between the two changes of the floating-point environment. */
DEFINE_SPLIT(split_baseline, noinline)
#ifdef __x86_64__
DEFINE_SPLIT(split_avx2, noinline, target("avx2"))
#endif

static rdp_exact_split_fn *pick_split(bool wide)
{
#ifdef __x86_64__
    if (wide)
        return split_avx2;
#endif
    (void)wide;
    return split_baseline;
}

static rdp_exact_grid grid_for(rdp_exact_block values)
{
    /* smallest is kept less one, so that zeros wrap around and do not count. */
    uint64_t largest = 0, smallest = UINT64_MAX;
    for (size_t i = 0; i < RUNS * values.length; i++) {
        uint64_t magnitude = bits_at(run_of(values, i % RUNS) + i / RUNS) << 1;
        largest = magnitude > largest ? magnitude : largest;
        smallest = magnitude - 1 < smallest ? magnitude - 1 : smallest;
    }
    return fit_grid((int)exponent_of(largest >> 1), (int)exponent_of((smallest + 1) >> 1), 2,
                    MAX_DIGITS);
}

const rdp_exact_terms rdp_exact_values = {
    .limbs = RDP_EXACT_SUM_LIMBS,
    .table_bytes = sizeof(uint64_t[VALUE_BINS]),
    .is_minus_zero = is_minus_zero,
    .add_directly = add_directly,
    .add_to_table = add_to_table,
    .empty_table = empty_table,
    .grid_for = grid_for,
    .pick_split = pick_split,
};
