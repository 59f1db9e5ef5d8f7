/* Three ways to add, each exact. A block of values that spans at most 100 binades is split into two
 * or three fixed-point digits by vector additions. Any other goes to a table with an integer sum
 * for each exponent. A few values go straight into the total. */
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

    MAX_DIGITS = 3,
    DIGIT_BITS = 51,
    HEADROOM = 8, /* binades left above a block, so that its grid suits the next one too */
    LANES = 4,
    RUNS = 4,
    STEP = RUNS * LANES,
    RUN_LENGTH = 256, /* a block of these overflows neither a digit's sum nor an empty bin */
    LINE = 8,
    PREFETCH_LINES = 8,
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

/* Runs of values from the four quarters of the array: one core draws more from memory in several
 * streams than in one. length is a multiple of LANES. */
typedef struct block {
    const double *first;
    size_t stride, length;
} block;

static inline const double *run_of(block of, size_t run)
{
    return of.first + run * of.stride;
}

/* i may lie past the array's end. */
static inline __attribute__((always_inline)) void prefetch(block of, size_t i)
{
#pragma GCC unroll 4
    for (size_t run = 0; run < RUNS; run++)
        __builtin_prefetch((const void *)((uintptr_t)run_of(of, run) + i * sizeof(double)));
}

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

static void add_to_bins(rdp_exact_total *total, uint64_t bins[BINS], block values)
{
    for (size_t i = 0; i < values.length; i++) {
#pragma GCC unroll 4
        for (size_t run = 0; run < RUNS; run++) {
            uint64_t bits = bits_at(run_of(values, run) + i);
            size_t bin = bits >> FRACTION_BITS;
            if (__builtin_add_overflow(bins[bin], significand_of(bits), &bins[bin]))
                carry_from_bin(total, bin);
        }
    }
    if (!bins[SPECIAL_EXPONENT] && !bins[BINS - 1])
        return;
    bins[SPECIAL_EXPONENT] = bins[BINS - 1] = 0;
    for (size_t run = 0; run < RUNS; run++)
        for (size_t i = 0; i < values.length; i++)
            if (exponent_of(bits_at(run_of(values, run) + i)) == SPECIAL_EXPONENT)
                note_special(total, bits_at(run_of(values, run) + i));
}

static void empty_bins(rdp_exact_total *total, const uint64_t bins[BINS])
{
    for (size_t bin = 0; bin < BINS; bin++)
        if (bins[bin])
            deposit(total, bin > SPECIAL_EXPONENT, bins[bin], position_of(bin & SPECIAL_EXPONENT));
}

/* ---- The split ---- */

typedef double reals __attribute__((vector_size(LANES * sizeof(double))));
typedef reals unaligned_reals __attribute__((aligned(sizeof(double)), may_alias));
typedef uint64_t words __attribute__((vector_size(LANES * sizeof(double))));

typedef struct grid {
    unsigned digits; /* 0 for no grid */
    unsigned scale;  /* the biased exponent of the first digit's pivot */
} grid;

/* Adding a pivot of 1.5 * 2^e to a smaller number rounds it to a whole count of 2^(e - 52), which
 * the sum's fraction then holds. What the rounding took is exact, and goes on to the next digit.
 * Returns false, with nothing added, if a value is too large for the first digit or has bits below
 * the last. */
static inline __attribute__((always_inline)) bool split(rdp_exact_total *total, block values,
                                                        unsigned digits, unsigned scale)
{
    words pivots[MAX_DIGITS], sums[MAX_DIGITS], strayed = {0}, left_over = {0};
#pragma GCC unroll 3
    for (unsigned d = 0; d < digits; d++) {
        sums[d] = (words){0};
        pivots[d] = sums[d] + ((2 * (uint64_t)(scale - d * DIGIT_BITS) + 1) << (FRACTION_BITS - 1));
    }

    for (size_t i = 0; i < values.length; i += LANES) {
        if (i % LINE == 0)
            prefetch(values, i + PREFETCH_LINES * LINE);
        reals rest[RUNS];
#pragma GCC unroll 3
        for (unsigned d = 0; d < digits; d++) {
#pragma GCC unroll 4
            for (size_t j = 0; j < RUNS; j++) {
                if (d == 0)
                    rest[j] = *(const unaligned_reals *)(run_of(values, j) + i);
                reals rounded = rest[j] + (reals)pivots[d];
                sums[d] += (words)rounded;
                rest[j] -= rounded - (reals)pivots[d];
                if (d == 0)
                    strayed |= (words)rounded ^ pivots[0];
                if (d == digits - 1)
                    left_over |= (words)rest[j];
            }
        }
    }

    for (size_t lane = 0; lane < LANES; lane++)
        if (strayed[lane] >> FRACTION_BITS || left_over[lane] << 1)
            return false;
    for (unsigned d = 0; d < digits; d++) {
        uint64_t sum = -(RUNS * values.length * pivots[d][0]);
        for (size_t lane = 0; lane < LANES; lane++)
            sum += sums[d][lane];
        bool negative = sum >> 63;
        deposit(total, negative, negative ? -sum : sum, position_of(scale - d * DIGIT_BITS));
    }
    return true;
}

typedef bool split_fn(rdp_exact_total *total, block values, grid on);

#define DEFINE_SPLIT(name, ...)                                                                    \
    static __attribute__((__VA_ARGS__)) bool name(rdp_exact_total *total, block values, grid on)   \
    {                                                                                              \
        return on.digits == 2 ? split(total, values, 2, on.scale)                                  \
                              : split(total, values, MAX_DIGITS, on.scale);                        \
    }

/* noinline keeps the additions between the two changes of the floating-point environment. */
DEFINE_SPLIT(split_baseline, noinline)
#ifdef __x86_64__
DEFINE_SPLIT(split_avx2, noinline, target("avx2"))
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

/* The grid with the fewest digits that holds these values. */
static grid grid_for(block values)
{
    /* smallest is kept less one, so that zeros wrap around and do not count. */
    uint64_t largest = 0, smallest = UINT64_MAX;
    for (size_t i = 0; i < RUNS * values.length; i++) {
        uint64_t magnitude = bits_at(run_of(values, i % RUNS) + i / RUNS) << 1;
        largest = magnitude > largest ? magnitude : largest;
        smallest = magnitude - 1 < smallest ? magnitude - 1 : smallest;
    }
    int top = (int)exponent_of(largest >> 1) + 2, bottom = (int)exponent_of((smallest + 1) >> 1);
    for (int digits = 2; digits <= MAX_DIGITS; digits++) {
        int reach = (digits - 1) * DIGIT_BITS, slack = reach - (top - bottom);
        int scale = top + (slack / 2 < HEADROOM ? slack / 2 : HEADROOM);
        if (slack >= 0 && scale < SPECIAL_EXPONENT)
            return (grid){(unsigned)digits, (unsigned)(scale > reach ? scale : reach + 1)};
    }
    return (grid){0};
}

typedef struct splitter {
    split_fn *split;
    grid last;      /* the grid that held the block before */
    unsigned pause; /* blocks to pass over after the next failure */
    unsigned waiting;
} splitter;

static bool split_on(splitter *self, rdp_exact_total *total, block values, grid on)
{
    self->last = on;
    return on.digits && self->split(total, values, on);
}

/* Guesses the grid, from the block before or a sample, and looks at every value only if that fails.
 * Values that do not split tend to go on that way, so each failure doubles the pause. */
static bool try_split(splitter *self, rdp_exact_total *total, block values)
{
    if (self->waiting > 0) {
        self->waiting--;
        return false;
    }
    block sample = {values.first, values.stride, LANES};
    grid guess = self->last.digits ? self->last : grid_for(sample);
    if (split_on(self, total, values, guess) ||
        (guess.digits && split_on(self, total, values, grid_for(values)))) {
        self->pause = 0;
        return true;
    }
    self->last = (grid){0};
    self->waiting = self->pause;
    self->pause = self->pause < LONGEST_PAUSE ? 2 * self->pause + 1 : self->pause;
    return false;
}

/* count is a multiple of STEP. Not inlined: the table takes 32 KiB of stack. */
static __attribute__((noinline)) void add_blocks(rdp_exact_total *total, const double *values,
                                                 size_t count, split_fn *split_block)
{
    uint64_t bins[BINS];
    bool has_bins = false;
    splitter state = {.split = split_block};
    size_t stride = count / RUNS;
    for (size_t done = 0; done < stride; done += RUN_LENGTH) {
        size_t left = stride - done;
        block now = {values + done, stride, left < RUN_LENGTH ? left : RUN_LENGTH};
        if (split_block && try_split(&state, total, now))
            continue;
        if (!has_bins && RUNS * left >= WORTH_A_TABLE) {
            memset(bins, 0, sizeof bins);
            has_bins = true;
        }
        if (has_bins)
            add_to_bins(total, bins, now);
        else
            for (size_t run = 0; run < RUNS; run++)
                add_directly(total, run_of(now, run), now.length);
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
