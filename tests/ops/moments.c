/* Moments, against the textbook formulas in MPFR with no rounding. */
#include "reduce.h"

#include <float.h>
#include <math.h>
#include <mpfr.h>
#include <stdlib.h>

enum { SERIES = 5, MOST = 700 };

static redop_moments reference(const double *values, size_t count)
{
    redop_moments moments = {.count = (int64_t)count, .min = values[0], .max = values[0]};
    mpfr_t sum, squares, term;
    mpfr_inits2(512, sum, squares, term, (mpfr_ptr)NULL);
    mpfr_set_zero(sum, 1);
    mpfr_set_zero(squares, 1);
    for (size_t i = 0; i < count; i++) {
        mpfr_set_d(term, values[i], MPFR_RNDN);
        mpfr_add(sum, sum, term, MPFR_RNDN);
        mpfr_fma(squares, term, term, squares, MPFR_RNDN);
        moments.min = is_below(values[i], moments.min) ? values[i] : moments.min;
        moments.max = is_below(moments.max, values[i]) ? values[i] : moments.max;
    }
    mpfr_mul_ui(squares, squares, count, MPFR_RNDN);
    mpfr_fms(term, sum, sum, squares, MPFR_RNDN);
    mpfr_div_si(term, term, -(long)(count * count), MPFR_RNDN);
    moments.variance = mpfr_get_d(term, MPFR_RNDN);
    mpfr_div_ui(sum, sum, count, MPFR_RNDN);
    moments.mean = mpfr_get_d(sum, MPFR_RNDN);
    mpfr_clears(sum, squares, term, (mpfr_ptr)NULL);
    return moments;
}

static void verify(const void *result, const char *how, void *data)
{
    for (size_t i = 0; i < SERIES; i++) {
        redop_moments got = ((const redop_moments *)result)[i], want = ((redop_moments *)data)[i];
        double mean_error = DBL_EPSILON * (fabs(want.mean) + 8 * sqrt(want.variance));
        EXPECT(got.count == want.count && bits_of(got.min) == bits_of(want.min) &&
                   bits_of(got.max) == bits_of(want.max),
               "%s: series %zu has the wrong count, min or max", how, i);
        EXPECT(fabs(got.mean - want.mean) <= mean_error &&
                   fabs(got.variance - want.variance) <= 1e-14 * want.variance,
               "%s: series %zu has mean %.17g and variance %.17g, not %.17g and %.17g", how, i,
               got.mean, got.variance, want.mean, want.variance);
    }
}

TEST(moments_are_stable)
{
    const double centres[SERIES] = {1e9, 0, -1e15, 0.1, 0}, spreads[SERIES] = {1, 1e6, 4, 0, 0};
    redop_moments *parts = allocate(PARTS * SERIES, sizeof *parts), expected[SERIES];
    double *values = allocate(PARTS * MOST, sizeof *values);
    uint64_t seed = 3;
    for (size_t i = 0; i < SERIES; i++) {
        size_t total = 0;
        for (size_t part = 0; part < PARTS; part++) {
            /* Every third rank is empty, and so are some other parts. */
            bool empty = part / 2 % 3 == 1 || (part + i) % 5 == 0;
            size_t count = empty ? 0 : 2 + harness_random(&seed) % (MOST - 2), half = count / 2;
            double *own = values + total;
            for (size_t j = 0; j < count; j++) {
                double offset = spreads[i] * (double)(int64_t)harness_random(&seed) * 0x1p-63;
                own[j] = centres[i] == 0 ? offset : centres[i] + offset;
            }
            EXPECT_OK(redop_moments_add(&parts[part * SERIES + i], own, half));
            EXPECT_OK(redop_moments_add(&parts[part * SERIES + i], own + half, count - half));
            total += count;
        }
        expected[i] = reference(values, total);
    }
    redop_op *op;
    EXPECT_OK(redop_create_moments(&op));
    reduce_every_way(op, parts, SERIES, verify, expected);

    memset(parts, 0, PARTS * sizeof *parts);
    expect_every_way(op, parts, 1, &(redop_moments){0});
    redop_free(&op);
    free(values);
    free(parts);
}

static bool equal(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

TEST(moments_of_extreme_values)
{
    static const double cases[][6] = {
        /* a, b, mean, variance, min, max */
        {1, NAN, NAN, NAN, NAN, NAN},
        {1, INFINITY, INFINITY, NAN, 1, INFINITY},
        {-INFINITY, -INFINITY, -INFINITY, NAN, -INFINITY, -INFINITY},
        {-INFINITY, INFINITY, NAN, NAN, -INFINITY, INFINITY},
        {DBL_MAX, DBL_MAX, DBL_MAX, 0, DBL_MAX, DBL_MAX},
        {-DBL_MAX, DBL_MAX, 0, INFINITY, -DBL_MAX, DBL_MAX},
    };
    redop_op *op;
    EXPECT_OK(redop_create_moments(&op));
    move_to_device(op);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const double *want = cases[i];
        redop_moments first = {0}, got[2] = {0};
        EXPECT_OK(redop_moments_add(&first, want, 1));
        EXPECT_OK(redop_moments_add(&got[0], want + 1, 1));
        EXPECT_OK(redop_reduce_local(&first, &got[0], 1, redop_mpi_type(op), op));
        EXPECT_OK(redop_moments_add(&got[1], want, 2));
        for (int j = 0; j < 2; j++)
            EXPECT(got[j].count == 2 && equal(got[j].mean, want[2]) &&
                       equal(got[j].variance, want[3]) && equal(got[j].min, want[4]) &&
                       equal(got[j].max, want[5]),
                   "case %zu gives %g, %g, %g, %g", i, got[j].mean, got[j].variance, got[j].min,
                   got[j].max);
    }
    redop_free(&op);
}

TEST(moments_refuse_bad_input)
{
    redop_moments moments = {.count = -1};
    EXPECT_ERROR(redop_moments_add(NULL, NULL, 0), REDOP_ERR_ARG, "moments is NULL");
    EXPECT_ERROR(redop_moments_add(&moments, NULL, 1), REDOP_ERR_ARG, "values is NULL");
    EXPECT_ERROR(redop_moments_add(&moments, &(double){1}, 1), REDOP_ERR_ARG, "count is -1");
}
