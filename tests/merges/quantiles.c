/* redop_quantiles against a sort. */
#include "common.h"

#include <float.h>
#include <math.h>

enum { COUNT = 9000, QUESTIONS = 101 };

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return a != b ? (a > b) - (a < b) : !!signbit(b) - !!signbit(a);
}

static double some_value(int kind, uint64_t *seed)
{
    static const double edges[] = {0.0, -0.0, INFINITY, -INFINITY, DBL_MAX, -DBL_MAX, DBL_TRUE_MIN};
    uint64_t draw = harness_random(seed);
    double unit = (double)(draw >> 11) * 0x1p-53, sign = draw & 1 ? -1 : 1;
    return kind == 0   ? unit * 1000
           : kind == 1 ? sign * ldexp(unit, (int)(draw % 2090) - 1070)
           : kind == 2 ? sign * ldexp(unit, -1030 - (int)(draw % 40))
                       : edges[draw % (sizeof edges / sizeof *edges)];
}

static bool same_bits(double a, double b)
{
    return a == b && !signbit(a) == !signbit(b);
}

TEST(quantiles_are_within_their_error_for_any_split)
{
    static const double errors[] = {0.9, 0.01, 1e-6, 0};
    static double values[COUNT], sorted[COUNT];
    double fractions[QUESTIONS], split[QUESTIONS], alone[QUESTIONS];
    for (int i = 0; i < QUESTIONS; i++)
        fractions[i] = i / (QUESTIONS - 1.0);
    uint64_t seed = 3;
    for (int path = 0; merge_paths[path]; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, merge_paths[path]);
        for (int kind = 0; kind < 4; kind++) {
            for (int i = 0; i < COUNT; i++)
                sorted[i] = values[i] = some_value(kind, &seed);
            qsort(sorted, COUNT, sizeof *sorted, ascending);
            /* Uneven shares, of which the first is nearly empty. */
            int cube = world_size * world_size * world_size, next = world_rank + 1;
            int first = COUNT * world_rank * world_rank * world_rank / cube;
            int end = COUNT * next * next * next / cube;
            double error = errors[(path + kind) % 4];
            EXPECT_OK(redop_quantiles(values + first, (size_t)(end - first), fractions, QUESTIONS,
                                      error, REDOP_NAN_PROPAGATE, split, comm));
            EXPECT_OK(redop_quantiles(sorted, COUNT, fractions, QUESTIONS, error, REDOP_NAN_IGNORE,
                                      alone, MPI_COMM_SELF));
            for (int i = 0; i < QUESTIONS; i++) {
                long double truth = sorted[(int)(fractions[i] * (COUNT - 1))];
                bool is_exact = truth == 0 || isinf(truth) || i == 0 || i == QUESTIONS - 1;
                EXPECT(is_exact ? same_bits(split[i], (double)truth)
                                : fabsl(split[i] - truth) <= error * fabsl(truth),
                       "kind %d, error %g: %a for %La", kind, error, split[i], truth);
                EXPECT(same_bits(split[i], alone[i]), "the split matters");
            }
        }
        MPI_Comm_free(&comm);
    }
}

static int median_of(const double *values, size_t count, double error, redop_nan_policy policy,
                     double *median)
{
    return redop_quantiles(values, count, &(double){0.5}, 1, error, policy, median, MPI_COMM_WORLD);
}

TEST(nan_and_no_values_give_what_is_stated)
{
    double values[] = {7, NAN}, median = 0;
    size_t count = world_rank == world_size - 1 ? 2 : 0;
    EXPECT_OK(median_of(values, count, 0.1, REDOP_NAN_PROPAGATE, &median));
    ck_assert(isnan(median));
    EXPECT_OK(median_of(values, count, 0.1, REDOP_NAN_IGNORE, &median));
    ck_assert(median == 7);
    EXPECT_OK(median_of(NULL, 0, 0.1, REDOP_NAN_IGNORE, &median));
    ck_assert(isnan(median));
}

TEST(a_bad_question_on_one_rank_fails_all)
{
    double value = 1, median = 5;
    bool is_odd = world_rank == 0;
    EXPECT_ERROR(median_of(&value, 1, is_odd ? NAN : 0.1, REDOP_NAN_IGNORE, &median), REDOP_ERR_ARG,
                 is_odd ? "relative_error" : "another rank");
    EXPECT_ERROR(median_of(is_odd ? NULL : &value, 1, 0.1, REDOP_NAN_IGNORE, &median),
                 REDOP_ERR_ARG, is_odd ? "NULL" : "another rank");
    EXPECT_ERROR(redop_quantiles(&value, 1, &(double){50}, 1, 0.1, REDOP_NAN_IGNORE, &median,
                                 MPI_COMM_WORLD),
                 REDOP_ERR_ARG, "fractions[0] is 50");
    if (world_size > 1)
        EXPECT_ERROR(median_of(&value, 1, is_odd ? 0.001 : 0.1, REDOP_NAN_IGNORE, &median),
                     REDOP_ERR_MISMATCH, "differs");
    ck_assert(median == 5);
}
