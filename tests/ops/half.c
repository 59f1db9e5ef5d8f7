/* The 16-bit sums, against a search of each format's table of values. */
#include "reduce.h"

#include <math.h>
#include <stdlib.h>

enum { VALUES = 1 << 16, SIGN = 1 << 15 };

typedef struct format {
    int (*create)(redop_op **op);
    int fraction_bits;
    int infinity;
    double magnitudes[SIGN]; /* infinity's is the next power of two, where rounding overflows */
} format;

static const format *describe(bool bfloat)
{
    static format formats[] = {{redop_create_float16_sum, 10, 0x7c00, {0}},
                               {redop_create_bfloat16_sum, 7, 0x7f80, {0}}};
    format *f = &formats[bfloat];
    int one = 1 << f->fraction_bits, bias = bfloat ? 127 : 15;
    for (int i = 0; i <= f->infinity; i++)
        f->magnitudes[i] = i < one ? ldexp(i, 1 - bias - f->fraction_bits)
                                   : ldexp(one + i % one, i / one - bias - f->fraction_bits);
    return f;
}

static double decode(const format *f, uint16_t bits)
{
    int magnitude = bits & ~SIGN;
    double value = magnitude < f->infinity    ? f->magnitudes[magnitude]
                   : magnitude == f->infinity ? INFINITY
                                              : NAN;
    return bits & SIGN ? -value : value;
}

static uint16_t nearest(const format *f, double value)
{
    int low = 0, high = f->infinity;
    while (high - low > 1)
        *(f->magnitudes[(low + high) / 2] <= fabs(value) ? &low : &high) = (low + high) / 2;
    double middle = (f->magnitudes[low] + f->magnitudes[high]) / 2;
    bool up = fabs(value) > middle || (fabs(value) == middle && low % 2);
    return (uint16_t)((up ? high : low) | (signbit(value) ? SIGN : 0));
}

/* A double holds the sum exactly, unless one term is below 2^-44 of the other. Then the sum and the
 * double both round to the larger term. */
static void expect_sums(const format *f, redop_op *op, const uint16_t *a, const uint16_t *b)
{
    static uint16_t got[VALUES];
    memcpy(got, b, sizeof got);
    /* Two odd lengths, so that the loop's tail runs too. */
    MPI_Reduce_local(a, got, 31, MPI_UINT16_T, redop_mpi_op(op));
    EXPECT_OK(redop_reduce_local(a + 31, got + 31, VALUES - 31, redop_mpi_type(op), op));
    for (int i = 0; i < VALUES; i++) {
        double sum = decode(f, a[i]) + decode(f, b[i]);
        EXPECT(isnan(sum) ? isnan(decode(f, got[i])) : got[i] == nearest(f, sum),
               "with %d fraction bits, %04x + %04x gives %04x", f->fraction_bits, a[i], b[i],
               got[i]);
    }
}

TEST(half_sums_of_every_value)
{
    static uint16_t a[VALUES], b[VALUES];
    for (int bfloat = 0; bfloat < 2; bfloat++) {
        const format *f = describe(bfloat);
        redop_op *op;
        EXPECT_OK(f->create(&op));
        move_to_device(op);
        int one = 1 << f->fraction_bits;
        const int fixed[] = {0,
                             SIGN,
                             1,
                             SIGN | (one - 1),
                             one,
                             f->infinity - 1,
                             0x7fff,
                             f->infinity,
                             SIGN | f->infinity};
        int fixed_count = sizeof fixed / sizeof *fixed;
        uint64_t seed = 5;
        /* Then a's negation, and partners ever further below a, down to less than half its ulp. */
        for (int round = -fixed_count; round < f->fraction_bits + 4; round++) {
            for (int i = 0; i < VALUES; i++) {
                int noise = (int)(harness_random(&seed) & (uint64_t)(SIGN | (one - 1)));
                a[i] = (uint16_t)i;
                b[i] = (uint16_t)(round < 0    ? fixed[round + fixed_count]
                                  : round == 0 ? i ^ SIGN
                                               : (i - (round - 1) * one) ^ noise);
            }
            expect_sums(f, op, a, b);
        }
        redop_free(&op);
    }
}

/* Two parts hold any numbers, and the others zero, so there is one rounding in any order. */
TEST(half_sums_across_ranks)
{
    enum { COUNT = 5003 };
    for (int bfloat = 0; bfloat < 2; bfloat++) {
        const format *f = describe(bfloat);
        uint16_t *parts = allocate(PARTS * COUNT, sizeof *parts), expected[COUNT];
        uint64_t seed = 6;
        for (size_t i = 0; i < COUNT; i++) {
            size_t first = i % PARTS, second = (first + 1 + i / PARTS % (PARTS - 1)) % PARTS;
            uint16_t a = (uint16_t)(1 + harness_random(&seed) % (uint64_t)(f->infinity - 1));
            uint16_t b = (uint16_t)(a ^ (harness_random(&seed) & (SIGN | 0x7f)));
            parts[first * COUNT + i] = a;
            parts[second * COUNT + i] = b;
            expected[i] = nearest(f, decode(f, a) + decode(f, b));
        }
        redop_op *op;
        EXPECT_OK(f->create(&op));
        expect_every_way(op, parts, COUNT, expected);
        redop_free(&op);
        free(parts);
    }
}
