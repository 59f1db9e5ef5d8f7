/* Three ways to add, each exact. A block of values that spans at most 90 binades is split into
 * three fixed-point digits by vector additions. Any other goes to a table with an integer sum for
 * each exponent. A few values go straight into the total. */
#include "ops/exact_add.h"

#include <fenv.h>
#include <float.h>
#include <redop.h>
#include <string.h>

#define FRACTION_MASK ((UINT64_C(1) << FRACTION_BITS) - 1)

enum {
    FRACTION_BITS = 52,
    SPECIAL_EXPONENT = 0x7ff,
    BINS = 2 * (SPECIAL_EXPONENT + 1), /* by sign and exponent */

    DIGITS = 3,
    DIGIT_BITS = 51,
    HEADROOM = 8, /* binades left above a block, so that its scale suits the next one too */
    LANES = 4,
    STEP = 2 * LANES, /* a cache line */
    BLOCK = 1024,     /* so many digits cannot overflow 63 bits */
    PREFETCH_BYTES = 2048,
    LONGEST_PAUSE = 64,

    /* Below these counts, setting up costs more than it saves. */
    WORTH_SPLITTING = 96,
    WORTH_A_TABLE = 2048
};

/* The split needs each addition rounded to a double, as it is written. */
#if FLT_EVAL_METHOD == 0 && !defined(__FAST_MATH__) && !defined(__ASSOCIATIVE_MATH__)
enum { CAN_SPLIT = 1 };
#else
enum { CAN_SPLIT = 0 };
#endif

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

static void deposit(rdp_exact_total *total, bool negative, uint64_t amount, unsigned position)
{
    uint64_t *limb = &total->magnitude[negative][position / 64];
    unsigned shift = position % 64;
    uint64_t upper = amount >> 1 >> (63 - shift);
    upper += __builtin_add_overflow(limb[0], amount << shift, &limb[0]);
    if (__builtin_add_overflow(limb[1], upper, &limb[1]))
        for (limb += 2; ++*limb == 0;)
            limb++;
}

static void note_special(rdp_exact_total *total, uint64_t bits)
{
    if (bits & FRACTION_MASK)
        total->nan = true;
    else
        total->infinity[bits >> 63] = true;
}

static void add_directly(rdp_exact_total *total, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = bits_at(&values[i]);
        if (exponent_of(bits) == SPECIAL_EXPONENT)
            note_special(total, bits);
        else
            deposit(total, bits >> 63, significand_of(bits), position_of(exponent_of(bits)));
    }
}

/* ---- The table ---- */

static __attribute__((cold)) void carry_from_bin(rdp_exact_total *total, size_t bin)
{
    deposit(total, bin > SPECIAL_EXPONENT, 1, position_of(bin & SPECIAL_EXPONENT) + 64);
}

static void add_to_bins(rdp_exact_total *total, uint64_t bins[BINS], const double *values,
                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = bits_at(&values[i]);
        size_t bin = bits >> FRACTION_BITS;
        if (__builtin_add_overflow(bins[bin], significand_of(bits), &bins[bin]))
            carry_from_bin(total, bin);
    }
    /* One block cannot wrap a bin, so these two show whether it had an infinity or a NaN. */
    if (bins[SPECIAL_EXPONENT] || bins[BINS - 1]) {
        bins[SPECIAL_EXPONENT] = bins[BINS - 1] = 0;
        for (size_t i = 0; i < count; i++)
            if (exponent_of(bits_at(&values[i])) == SPECIAL_EXPONENT)
                note_special(total, bits_at(&values[i]));
    }
}

static void empty_bins(rdp_exact_total *total, const uint64_t bins[BINS])
{
    for (size_t bin = 0; bin < BINS; bin++)
        if (bins[bin])
            deposit(total, bin > SPECIAL_EXPONENT, bins[bin], position_of(bin & SPECIAL_EXPONENT));
}

/* ---- The split ---- */

typedef double reals __attribute__((vector_size(LANES * sizeof(double))));
typedef uint64_t words __attribute__((vector_size(LANES * sizeof(double))));

/* Adding 1.5 * 2^e to a much smaller number rounds it to a whole count of 2^(e - 52), which the
 * sum's fraction then holds. What the rounding took is exact, and goes on to the next digit. scale
 * is the first digit's biased e. Returns false, with nothing added, if a value is too large for the
 * first digit or has bits below the last. count is a multiple of STEP. */
static inline __attribute__((always_inline)) bool
split(rdp_exact_total *total, const double *values, size_t count, unsigned scale)
{
    words pivots[DIGITS], sums[DIGITS] = {0}, strayed = {0}, left_over = {0};
    for (unsigned d = 0; d < DIGITS; d++)
        pivots[d] =
            (words){0} + ((2 * (uint64_t)(scale - d * DIGIT_BITS) + 1) << (FRACTION_BITS - 1));

    for (size_t i = 0; i < count; i += STEP) {
        __builtin_prefetch((const void *)((uintptr_t)&values[i] + PREFETCH_BYTES));
#pragma GCC unroll 2
        for (size_t j = 0; j < STEP; j += LANES) {
            reals rest;
            memcpy(&rest, &values[i + j], sizeof rest);
#pragma GCC unroll 3
            for (unsigned d = 0; d < DIGITS; d++) {
                reals rounded = rest + (reals)pivots[d];
                if (d == 0)
                    strayed |= (words)rounded ^ pivots[0];
                sums[d] += (words)rounded;
                rest -= rounded - (reals)pivots[d];
            }
            left_over |= (words)rest;
        }
    }

    for (size_t lane = 0; lane < LANES; lane++)
        if (strayed[lane] >> FRACTION_BITS || left_over[lane] << 1)
            return false;
    for (unsigned d = 0; d < DIGITS; d++) {
        uint64_t sum = -(count * pivots[d][0]);
        for (size_t lane = 0; lane < LANES; lane++)
            sum += sums[d][lane];
        bool negative = sum >> 63;
        deposit(total, negative, negative ? -sum : sum, position_of(scale - d * DIGIT_BITS));
    }
    return true;
}

typedef bool split_fn(rdp_exact_total *total, const double *values, size_t count, unsigned scale);

static __attribute__((noinline)) bool split_baseline(rdp_exact_total *total, const double *values,
                                                     size_t count, unsigned scale)
{
    return split(total, values, count, scale);
}

#ifdef __x86_64__
static __attribute__((noinline, target("avx2"))) bool
split_avx2(rdp_exact_total *total, const double *values, size_t count, unsigned scale)
{
    return split(total, values, count, scale);
}
#endif

static int pick_split(split_fn **chosen)
{
    const char *isa;
    int status = redop_get_isa(&isa);
    *chosen = split_baseline;
#ifdef __x86_64__
    if (!status && strcmp(isa, "baseline") != 0)
        *chosen = split_avx2;
#endif
    return status;
}

/* The scale that fits a block's largest value, or 0 if there is none. */
static unsigned scale_for(const double *values, size_t count)
{
    unsigned largest = 0, least_scale = 1 + (DIGITS - 1) * DIGIT_BITS;
    for (size_t i = 0; i < count; i++) {
        unsigned exponent = exponent_of(bits_at(&values[i]));
        largest = exponent > largest ? exponent : largest;
    }
    unsigned scale = largest + 2 + HEADROOM;
    if (scale >= SPECIAL_EXPONENT)
        return 0;
    return scale < least_scale ? least_scale : scale;
}

typedef struct splitter {
    split_fn *split;
    unsigned scale; /* the last one that worked, or 0 */
    unsigned pause; /* blocks to pass over after the next failure */
    unsigned waiting;
} splitter;

/* Values that do not split tend to go on that way, so each failure doubles the pause. */
static bool try_split(splitter *self, rdp_exact_total *total, const double *values, size_t count)
{
    if (self->waiting > 0) {
        self->waiting--;
        return false;
    }
    if (!self->scale || !self->split(total, values, count, self->scale)) {
        self->scale = scale_for(values, count);
        if (!self->scale || !self->split(total, values, count, self->scale)) {
            self->scale = 0;
            self->waiting = self->pause;
            self->pause = self->pause < LONGEST_PAUSE ? 2 * self->pause + 1 : self->pause;
            return false;
        }
    }
    self->pause = 0;
    return true;
}

/* Not inlined: the table takes 32 KiB of stack. */
static __attribute__((noinline)) void add_blocks(rdp_exact_total *total, const double *values,
                                                 size_t count, split_fn *split_block)
{
    uint64_t bins[BINS];
    bool has_bins = false;
    splitter state = {.split = split_block};
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t now = count - done < BLOCK ? count - done : BLOCK;
        if (split_block && try_split(&state, total, values + done, now))
            continue;
        if (!has_bins && count - done >= WORTH_A_TABLE) {
            memset(bins, 0, sizeof bins);
            has_bins = true;
        }
        if (has_bins)
            add_to_bins(total, bins, values + done, now);
        else
            add_directly(total, values + done, now);
    }
    if (has_bins)
        empty_bins(total, bins);
}

int rdp_exact_add(const double *values, size_t count, rdp_exact_total *total)
{
    *total = (rdp_exact_total){0};
    if (count < WORTH_SPLITTING) {
        add_directly(total, values, count);
        return REDOP_SUCCESS;
    }
    split_fn *split_block;
    int status = pick_split(&split_block);
    if (status)
        return status;

    /* The default environment rounds to nearest, keeps subnormals and traps nothing. Putting the
     * caller's back also drops the flags that the split raised. */
    size_t whole = count - count % STEP;
    fenv_t callers;
    bool saved = CAN_SPLIT && fegetenv(&callers) == 0;
    add_blocks(total, values, whole, saved && fesetenv(FE_DFL_ENV) == 0 ? split_block : NULL);
    if (saved)
        fesetenv(&callers);
    add_directly(total, values + whole, count - whole);
    return REDOP_SUCCESS;
}
