/* The terms of a dot product. For the split, a product is two doubles: the rounded one and its
 * error. Products that span at most 200 binades take three to six digits. The other two ways
 * multiply significands as integers, so nothing overflows or underflows there. */
#include "ops/exact_digits.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
    MIN_DIGITS = 3,
    MAX_DIGITS = 6,
    PRECISION = FRACTION_BITS + 1,
    BIN_WIDTH = 8,
    BINS_OF_A_SIGN = PRODUCT_BINS / 2
};

static bool is_zero(uint64_t bits)
{
    return bits << 1 == 0;
}

static bool is_special(uint64_t bits)
{
    return exponent_of(bits) == SPECIAL_EXPONENT;
}

/* Also true of some NaNs, which no sign of zero outlasts. */
static bool is_minus_zero(const double *x, const double *y)
{
    uint64_t a = bits_at(x), b = bits_at(y);
    return (is_zero(a) || is_zero(b)) && (a ^ b) >> 63;
}

static void note_special_product(rdp_exact_total *total, uint64_t a, uint64_t b)
{
    note_special(total, is_nan(a) || is_nan(b) || is_zero(a) || is_zero(b), (a ^ b) >> 63);
}

/* The low word comes first. */
INLINED void multiply_words(uint64_t a, uint64_t b, uint64_t product[2])
{
    product[0] = a * b;
#ifdef __SIZEOF_INT128__
    product[1] = (uint64_t)((__uint128_t)a * b >> 64);
#else
    uint64_t a_low = a & UINT32_MAX, b_low = b & UINT32_MAX;
    uint64_t middle = (a >> 32) * b_low + (a_low * b_low >> 32);
    product[1] = (a >> 32) * (b >> 32) + (middle >> 32) +
                 ((a_low * (b >> 32) + (middle & UINT32_MAX)) >> 32);
#endif
}

static void deposit_words(rdp_exact_total *total, bool negative, const uint64_t amount[2],
                          unsigned position)
{
    deposit(total, negative, amount[0], position);
    deposit(total, negative, amount[1], position + 64);
}

static void add_directly(rdp_exact_total *total, const double *x, const double *y, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t a = bits_at(&x[i]), b = bits_at(&y[i]), product[2];
        if (is_special(a) || is_special(b)) {
            note_special_product(total, a, b);
            continue;
        }
        multiply_words(significand_of(a), significand_of(b), product);
        deposit_words(total, (a ^ b) >> 63, product,
                      position_of(exponent_of(a)) + position_of(exponent_of(b)));
    }
}

/* ---- The table ---- */

static __attribute__((cold)) void empty_bin(rdp_exact_total *total, const rdp_exact_table *table,
                                            unsigned bin)
{
    deposit_words(total, bin >= BINS_OF_A_SIGN, table->products[bin],
                  bin % BINS_OF_A_SIGN * BIN_WIDTH);
}

INLINED void add_to_bin(rdp_exact_total *total, rdp_exact_table *table, bool negative, uint64_t a,
                        uint64_t b, unsigned position)
{
    unsigned bin = negative * BINS_OF_A_SIGN + position / BIN_WIDTH;
    uint64_t product[2], *sum = table->products[bin];
    multiply_words(a << position % BIN_WIDTH, b, product);
    uint64_t low = sum[0] + product[0];
    sum[1] += product[1] + (low < product[0]);
    sum[0] = low;
    if (sum[1] >> 63) {
        empty_bin(total, table, bin);
        sum[0] = sum[1] = 0;
    }
}

static void add_to_table(rdp_exact_total *total, rdp_exact_table *table, rdp_exact_block pairs)
{
    for (size_t i = 0; i < pairs.length; i++) {
#pragma GCC unroll 4
        for (size_t run = 0; run < RUNS; run++) {
            size_t at = run * pairs.stride + i;
            uint64_t a = bits_at(&pairs.x[at]), b = bits_at(&pairs.y[at]);
            if (is_special(a) || is_special(b))
                note_special_product(total, a, b);
            else
                add_to_bin(total, table, (a ^ b) >> 63, significand_of(a), significand_of(b),
                           position_of(exponent_of(a)) + position_of(exponent_of(b)));
        }
    }
}

static void empty_table(rdp_exact_total *total, const rdp_exact_table *table)
{
    for (unsigned bin = 0; bin < PRODUCT_BINS; bin++)
        if (table->products[bin][0] | table->products[bin][1])
            empty_bin(total, table, bin);
}

/* ---- The split ---- */

/* x * y is *rounded + *error, unless *rounded is not finite or the error underflows. A fused
 * addition of 0 stands for the multiplication, which a compiler might fuse with a later addition.
 */
typedef void multiply_fn(const reals *x, const reals *y, reals *rounded, reals *error);

#if defined(__x86_64__) && !defined(__FMA__) && !defined(__FMA4__) && !defined(__AVX512F__)
/* Dekker's product, of halves by Veltkamp's split. */
static inline void multiply_baseline(const reals *x, const reals *y, reals *rounded, reals *error)
{
    reals x_scaled = *x * (0x1p27 + 1), x_high = x_scaled - (x_scaled - *x), x_low = *x - x_high;
    reals y_scaled = *y * (0x1p27 + 1), y_high = y_scaled - (y_scaled - *y), y_low = *y - y_high;
    reals product = *x * *y;
    *error = x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low;
    *rounded = product + *error * 0; /* NaN if a half overflowed */
}
#else
static inline void multiply_baseline(const reals *x, const reals *y, reals *rounded, reals *error)
{
#pragma GCC unroll 4
    for (size_t lane = 0; lane < LANES; lane++) {
        (*rounded)[lane] = __builtin_fma((*x)[lane], (*y)[lane], 0);
        (*error)[lane] = __builtin_fma((*x)[lane], (*y)[lane], -(*rounded)[lane]);
    }
}
#endif

#ifdef __x86_64__
static inline __attribute__((target("avx2,fma"))) void
multiply_fused(const reals *x, const reals *y, reals *rounded, reals *error)
{
    *rounded = _mm256_fmadd_pd(*x, *y, _mm256_setzero_pd());
    *error = _mm256_fmsub_pd(*x, *y, *rounded);
}
#endif

/* A product that is PRECISION binades above the last pivot has no bit below the last digit, and its
 * error has not underflowed. So the rounded product needs all digits but the last, and the error
 * all but the first. Fails if a product is smaller and has no factor of 0, or is too large. */
INLINED bool split(rdp_exact_total *total, rdp_exact_block pairs, unsigned count, unsigned scale,
                   multiply_fn *multiply)
{
    digit digits[MAX_DIGITS];
    words strayed = {0}, too_small = {0};
    uint64_t least = (uint64_t)(scale - (count - 1) * DIGIT_BITS + PRECISION) << FRACTION_BITS;
#pragma GCC unroll 6
    for (unsigned d = 0; d < count; d++)
        start_digit(&digits[d], scale - d * DIGIT_BITS);

    for (size_t i = 0; i < pairs.length; i += LANES) {
        if (i % LINE == 0) {
            prefetch(pairs.x + i, pairs.stride);
            prefetch(pairs.y + i, pairs.stride);
        }
#pragma GCC unroll 1
        for (size_t at = i; at < RUNS * pairs.stride; at += pairs.stride) {
            reals x = *(const unaligned_reals *)(pairs.x + at), rounded, error;
            reals y = *(const unaligned_reals *)(pairs.y + at);
            multiply(&x, &y, &rounded, &error);
            /* Each of the three is negative for a yes. */
            too_small |= (((words)rounded & ~SIGN_BIT) - least) & -((words)x & ~SIGN_BIT) &
                         -((words)y & ~SIGN_BIT);
#pragma GCC unroll 5
            for (unsigned d = 0; d < count - 1; d++) {
                take_digit(&digits[d], &rounded, d == 0 ? &strayed : NULL);
                take_digit(&digits[d + 1], &error, NULL);
            }
        }
    }

    if (any_lane(&strayed) >> FRACTION_BITS || any_lane(&too_small) >> 63)
        return false;
#pragma GCC unroll 6
    for (unsigned d = 0; d < count; d++) {
        size_t parts = d == 0 || d == count - 1 ? 1 : 2;
        deposit_digit(total, &digits[d], parts * RUNS * pairs.length, DOT_EXTRA_BITS);
    }
    return true;
}

#define DEFINE_SPLIT(name, multiply, ...)                                                          \
    static __attribute__((__VA_ARGS__)) bool name(rdp_exact_total *total, rdp_exact_block pairs,   \
                                                  rdp_exact_grid on)                               \
    {                                                                                              \
        return on.digits == 3   ? split(total, pairs, 3, on.scale, multiply)                       \
               : on.digits == 4 ? split(total, pairs, 4, on.scale, multiply)                       \
               : on.digits == 5 ? split(total, pairs, 5, on.scale, multiply)                       \
                                : split(total, pairs, MAX_DIGITS, on.scale, multiply);             \
    }

DEFINE_SPLIT(split_baseline, multiply_baseline, flatten)
#ifdef __x86_64__
DEFINE_SPLIT(split_fused, multiply_fused, flatten, target("avx2,fma"))
#endif

static rdp_exact_split_fn *pick_split(bool wide)
{
#ifdef __x86_64__
    if (wide && __builtin_cpu_supports("fma"))
        return split_fused;
#endif
    (void)wide;
    return split_baseline;
}

static rdp_exact_grid grid_for(rdp_exact_block pairs)
{
    unsigned largest = 0, smallest = SPECIAL_EXPONENT;
    for (size_t first = 0; first < RUNS * pairs.stride; first += pairs.stride) {
        for (size_t at = first; at < first + pairs.length; at++) {
            unsigned exponent = exponent_of(bits_at(&(double){pairs.x[at] * pairs.y[at]}));
            if (exponent == 0 && (is_zero(bits_at(&pairs.x[at])) || is_zero(bits_at(&pairs.y[at]))))
                continue;
            largest = exponent > largest ? exponent : largest;
            smallest = exponent < smallest ? exponent : smallest;
        }
    }
    if (smallest <= PRECISION)
        return (rdp_exact_grid){0};
    return fit_grid((int)largest, (int)smallest - PRECISION, MIN_DIGITS, MAX_DIGITS);
}

const rdp_exact_terms rdp_exact_products = {
    .limbs = RDP_EXACT_DOT_LIMBS,
    .table_bytes = sizeof(uint64_t[PRODUCT_BINS][2]),
    .is_minus_zero = is_minus_zero,
    .add_directly = add_directly,
    .add_to_table = add_to_table,
    .empty_table = empty_table,
    .grid_for = grid_for,
    .pick_split = pick_split,
};
