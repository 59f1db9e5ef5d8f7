/* The exact sum, against MPFR. */
#include "reduce.h"

#include <float.h>
#include <math.h>
#include <mpfr.h>
#include <stdlib.h>

static double reference(const double *values, size_t count)
{
    mpfr_t sum;
    mpfr_init2(sum, 2200);
    mpfr_set_d(sum, count ? values[0] : 0, MPFR_RNDN);
    for (size_t i = 1; i < count; i++)
        EXPECT(mpfr_add_d(sum, sum, values[i], MPFR_RNDN) == 0, "the reference rounded");
    double rounded = mpfr_nan_p(sum) ? NAN : mpfr_get_d(sum, MPFR_RNDN);
    mpfr_clear(sum);
    return rounded;
}

static double sum_alone(const double *values, size_t count)
{
    redop_accumulator accumulator = {0};
    double sum;
    EXPECT_OK(redop_accumulator_add(&accumulator, values, count));
    EXPECT_OK(redop_accumulator_round(&accumulator, &sum));
    return sum;
}

#define EXPECT_BITS(got, want, count)                                                              \
    EXPECT(bits_of(got) == bits_of(want), "%zu values sum to %a, not %a", (size_t)(count), got,    \
           want)

/* Rounding hides an error in the low bits, so this takes the rounded sum away until none is left.
 */
static void expect_every_bit(double *values, size_t count, size_t room)
{
    for (double want = 1; count < room && want != 0 && isfinite(want); count++) {
        double got = sum_alone(values, count);
        want = reference(values, count);
        EXPECT_BITS(got, want, count);
        values[count] = -want;
    }
}

TEST(exact_sum_of_every_range)
{
    enum { MOST = 5000, SPARE = 4 };
    static double values[MOST + SPARE + 1];
    static const unsigned spans[] = {1, 40, 49, 50, 51, 52, 99, 100, 101, 102, 103, 300, 2047};
    static const size_t counts[] = {1, 7, 95, 96, 113, 1024, 2100, MOST};
    uint64_t seed = 7;
    for (size_t s = 0; s < sizeof spans / sizeof *spans; s++) {
        for (size_t c = 0; c < sizeof counts / sizeof *counts; c++) {
            unsigned room = 2047 - spans[s];
            unsigned lowest[] = {0, room / 2, room - room / 128, room};
            for (size_t l = c % 2; l < 4; l += 2) {
                for (size_t i = 0; i < counts[c]; i++)
                    values[i + s % 2] = i % 11 == 10 ? 0 : draw_double(lowest[l], spans[s], &seed);
                expect_every_bit(values + s % 2, counts[c], counts[c] + SPARE);
            }
        }
    }
}

/* Each value is undone later, so what remains is the one odd value, wherever it stands and however
 * far it is from the rest. */
TEST(exact_sum_finds_one_odd_value)
{
    enum { HALF = 6000, COUNT = 2 * HALF + 1 };
    static double values[COUNT];
    static const double odd[] = {0x1p-1074, -0x1.0000000000001p-40,
                                 0x1.8p21,  0x1.8p28,
                                 0x1.fp60,  -0x1p-140,
                                 DBL_MAX,   INFINITY,
                                 -INFINITY, NAN};
    uint64_t seed = 8;
    for (size_t round = 0; round < 200; round++) {
        /* Narrow, wide, drifting, and large enough to wrap the table's sums. */
        for (size_t i = 0; i < HALF; i++) {
            double by_kind[] = {draw_double(1023, 20, &seed), draw_double(0, 2047, &seed),
                                draw_double(900 + (unsigned)i / 32, 5, &seed),
                                i % 8 ? DBL_MAX : 0x1p-1000};
            values[i] = by_kind[round / 10 % 4];
            values[HALF + i] = -values[i];
        }
        size_t place = harness_random(&seed) % COUNT;
        values[COUNT - 1] = values[place];
        values[place] = odd[round % 10];
        double got = sum_alone(values, COUNT);
        EXPECT_BITS(got, odd[round % 10], COUNT);
    }
}

/* Shares the values out unevenly, in an order that depends on the number of ranks. */
static void expect_across_ranks(const double *values, size_t count)
{
    double *mine = allocate(count, sizeof *mine), got, want = reference(values, count);
    size_t own = 0;
    uint64_t seed = count;
    for (size_t i = count; i-- > 0;) {
        uint64_t rank = harness_random(&seed) % (uint64_t)world_size;
        if ((rank == 2 ? 0 : (int)rank) == world_rank)
            mine[own++] = values[i];
    }
    EXPECT_OK(redop_exact_sum(own ? mine : NULL, own, &got, MPI_COMM_WORLD));
    EXPECT_BITS(got, want, count);
    free(mine);
}

TEST(exact_sum_at_the_edges)
{
    static const struct {
        size_t count;
        double values[5];
    } cases[] = {
        {0, {0}},
        {1, {-0.0}},
        {3, {-0.0, -0.0, -0.0}},
        {2, {-0.0, 0.0}},
        {3, {-1, 1, -0.0}},
        {3, {1e308, 1, -1e308}},
        {5, {DBL_MAX, DBL_MAX, DBL_MAX, -DBL_MAX, -DBL_MAX}},
        {2, {-DBL_MAX, -DBL_MAX}},
        {2, {DBL_MAX, 0x1p970}},
        {3, {DBL_MAX, 0x1p970, -0x1p-1074}},
        {2, {1, 0x1p-53}},
        {3, {1, 0x1p-53, 0x1p-1074}},
        {2, {-0x1.0000000000001p0, -0x1p-53}},
        {3, {-0x1.0000000000001p0, -0x1p-53, 0x1p-1074}},
        {2, {DBL_MIN, -0x1p-1074}},
        {3, {DBL_MIN, DBL_MIN, 0x1p-1074}},
        {4, {DBL_MIN, DBL_MIN, 0x1p-1074, 0x1p-1073}},
        {3, {INFINITY, -DBL_MAX, -DBL_MAX}},
        {2, {-INFINITY, -INFINITY}},
        {2, {INFINITY, -INFINITY}},
        {3, {1, -NAN, INFINITY}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_across_ranks(cases[i].values, cases[i].count);
}

TEST(exact_sum_across_ranks)
{
    enum { COUNT = 9001 };
    static double values[COUNT];
    uint64_t seed = 9;
    for (unsigned span = 30; span < 2000; span *= 8) {
        for (size_t i = 0; i < COUNT; i++)
            values[i] = i % 2 && i > 9 ? -values[i - 1] : draw_double(40, i > 9 ? span : 3, &seed);
        expect_across_ranks(values, COUNT);
    }
}

enum { SUMS = 40 };

static void verify_sums(const void *result, const char *how, void *data)
{
    const double *want = data;
    for (size_t i = 0; i < SUMS; i++) {
        double got;
        EXPECT_OK(redop_accumulator_round((const redop_accumulator *)result + i, &got));
        EXPECT(bits_of(got) == bits_of(want[i]), "%s: sum %zu is %a, not %a", how, i, got, want[i]);
    }
}

TEST(accumulators_in_one_collective)
{
    redop_accumulator *parts = allocate(PARTS * SUMS, sizeof *parts);
    double *values = allocate(3 * PARTS, sizeof *values), want[SUMS];
    uint64_t seed = 10;
    for (size_t i = 0; i < SUMS; i++) {
        for (size_t j = 0; j < 3 * PARTS; j++) {
            values[j] = i == 0 ? awkward_number(&seed) : draw_double((unsigned)i * 50, 90, &seed);
            EXPECT_OK(redop_accumulator_add(&parts[j % PARTS * SUMS + i], &values[j], 1));
        }
        want[i] = reference(values, 3 * PARTS);
    }
    redop_op *op;
    EXPECT_OK(redop_create_exact_sum(&op));
    reduce_every_way(op, parts, SUMS, verify_sums, want);
    redop_free(&op);
    free(values);
    free(parts);
}

/* Merged with itself, an accumulator doubles: 2^n merges in n calls. */
TEST(accumulator_survives_any_number_of_merges)
{
    redop_op *op;
    EXPECT_OK(redop_create_exact_sum(&op));
    move_to_device(op);
    redop_accumulator sums[3] = {0};
    const double starts[] = {-0x1.fffffffffffffp-1000, DBL_MAX, -DBL_MAX};
    for (int i = 0; i < 3; i++)
        EXPECT_OK(redop_accumulator_add(&sums[i], &starts[i], 1));
    double got;
    for (int doublings = 1; doublings <= 2020; doublings++) {
        redop_accumulator copy[3] = {sums[0], sums[1], sums[2]};
        EXPECT_OK(redop_reduce_local(copy, sums, 3, redop_mpi_type(op), op));
        EXPECT_OK(redop_accumulator_round(&sums[0], &got));
        EXPECT_BITS(got, ldexp(starts[0], doublings), 1);
        if (doublings > 77) {
            EXPECT_ERROR(redop_accumulator_round(&sums[1], &got), REDOP_ERR_LIMIT, "2^1101");
            EXPECT_ERROR(redop_accumulator_round(&sums[2], &got), REDOP_ERR_LIMIT, "2^1101");
            continue;
        }
        copy[1] = sums[1];
        EXPECT_OK(redop_accumulator_add(&copy[1], &(double){3}, 1));
        EXPECT_OK(redop_reduce_local(&sums[2], &copy[1], 1, redop_mpi_type(op), op));
        EXPECT_OK(redop_accumulator_round(&copy[1], &got));
        EXPECT_BITS(got, 3.0, 3);
    }
    redop_free(&op);
}

TEST(exact_sum_ignores_the_floating_point_mode)
{
    enum { COUNT = 3000 };
    static double values[COUNT];
    uint64_t seed = 11;
    for (unsigned round = 0; round < 12; round++) {
        for (size_t i = 0; i < COUNT; i++)
            values[i] = i % 2 && i > 1 ? -values[i - 1] : draw_double(round % 3 * 960, 80, &seed);
        values[0] = draw_double(round % 3 * 960, 1, &seed);
        values[1] = round == 11 ? INFINITY : 0;
        double want = reference(values, COUNT);
        enter_odd_mode(round);
        double got = sum_alone(values, COUNT);
        leave_odd_mode();
        EXPECT_BITS(got, want, COUNT);
    }
}

TEST(exact_sum_refuses_bad_input_on_every_rank)
{
    double value = 1, sum = 5;
    bool bad = world_rank == world_size - 1;
    EXPECT_ERROR(redop_exact_sum(bad ? NULL : &value, 1, &sum, MPI_COMM_WORLD), REDOP_ERR_ARG,
                 bad ? "values is NULL" : "another rank");
    EXPECT_ERROR(redop_exact_sum(&value, 1, bad ? NULL : &sum, MPI_COMM_WORLD), REDOP_ERR_ARG,
                 bad ? "sum is NULL" : "another rank");
    EXPECT_ERROR(redop_exact_sum(&value, bad ? SIZE_MAX : 1, &sum, MPI_COMM_WORLD), REDOP_ERR_ARG,
                 bad ? "count" : "another rank");
    EXPECT_ERROR(redop_exact_sum(&value, 1, &sum, MPI_COMM_NULL), REDOP_ERR_ARG, "MPI_COMM_NULL");
    redop_accumulator garbage;
    memset(&garbage, 0x55, sizeof garbage);
    EXPECT_ERROR(redop_accumulator_add(&garbage, &value, 1), REDOP_ERR_ARG, "all zeros");
    EXPECT_ERROR(redop_accumulator_round(NULL, &sum), REDOP_ERR_ARG, "accumulator is NULL");
    ck_assert(sum == 5);
    EXPECT_OK(redop_exact_sum(&value, 1, &sum, MPI_COMM_WORLD));
    ck_assert(sum == world_size);
}
