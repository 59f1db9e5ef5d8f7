/* The exact dot product, alone and as a record's field, against MPFR. */
#include "reduce.h"

#include <float.h>
#include <math.h>
#include <mpfr.h>
#include <stdlib.h>

/* With `rest`, also gives what the rounding left, rounded in its turn. */
static double reference(const double *x, const double *y, size_t count, double *rest)
{
    mpfr_t sum, product;
    mpfr_init2(sum, 4300);
    mpfr_init2(product, 106);
    mpfr_set_zero(sum, count ? -1 : 1);
    for (size_t i = 0; i < count; i++) {
        mpfr_set_d(product, x[i], MPFR_RNDN);
        EXPECT(!mpfr_mul_d(product, product, y[i], MPFR_RNDN) &&
                   !mpfr_add(sum, sum, product, MPFR_RNDN),
               "the reference rounded");
    }
    double rounded = mpfr_nan_p(sum) ? NAN : mpfr_get_d(sum, MPFR_RNDN);
    mpfr_sub_d(sum, sum, rounded, MPFR_RNDN);
    if (rest)
        *rest = mpfr_get_d(sum, MPFR_RNDN);
    mpfr_clears(sum, product, (mpfr_ptr)NULL);
    return rounded;
}

static redop_dot_accumulator accumulated(const double *x, const double *y, size_t count)
{
    redop_dot_accumulator accumulator = {0};
    EXPECT_OK(redop_dot_accumulator_add(&accumulator, x, y, count));
    return accumulator;
}

static void expect_rounded(const redop_dot_accumulator *accumulator, double want)
{
    double got;
    EXPECT_OK(redop_dot_accumulator_round(accumulator, &got));
    EXPECT(bits_of(got) == bits_of(want), "the dot product is %a, not %a", got, want);
}

/* Rounding hides the low bits, so this also compares the whole accumulator with one that took a
 * pair at a time, which is never split or tabled. */
static void expect_dot(const double *x, const double *y, size_t count)
{
    redop_dot_accumulator whole = accumulated(x, y, count), singly = {0};
    double rest, want = reference(x, y, count, &rest);
    expect_rounded(&whole, want);
    for (size_t i = 0; i < count; i++)
        EXPECT_OK(redop_dot_accumulator_add(&singly, &x[i], &y[i], 1));
    ck_assert_mem_eq(&whole, &singly, sizeof whole);
    if (isfinite(want) && rest != 0) {
        EXPECT_OK(redop_dot_accumulator_add(&whole, &want, &(double){-1}, 1));
        expect_rounded(&whole, rest);
    }
}

TEST(exact_dot_of_every_range)
{
    enum { MOST = 2300 };
    static double x[MOST + 1], y[MOST];
    /* Around the products' spans at which the split needs another digit. */
    static const unsigned spans[] = {1, 23, 24, 40, 49, 50, 74, 75, 100, 101, 300, 2047};
    static const size_t counts[] = {1, 7, 96, 113, 401, MOST};
    uint64_t seed = 21;
    for (size_t s = 0; s < sizeof spans / sizeof *spans; s++) {
        unsigned span = spans[s], room = 2047 - span;
        /* Ordinary; a huge or subnormal factor; near and past underflow; near and past overflow. */
        const unsigned lowest[][2] = {{room / 2, room / 2},
                                      {room, 0},
                                      {room / 64, room - room / 64},
                                      {room / 4 + 28, room / 4},
                                      {room / 4, room / 4 + 56},
                                      {0, 0},
                                      {room - room / 4 - 3, room - room / 4},
                                      {room, room}};
        for (size_t l = 0; l < (room ? 8 : 1); l++) {
            for (size_t c = room ? (s + l) % 2 : 1; c < 6; c += 2) {
                for (size_t i = 0; i < counts[c]; i++) {
                    x[i + s % 2] = i % 11 == 10 ? 0 : draw_double(lowest[l][0], span, &seed);
                    y[i] = i % 13 == 12 ? -0.0 : draw_double(lowest[l][1], span, &seed);
                }
                expect_dot(x + s % 2, y, counts[c]);
            }
        }
    }
}

/* One product with a bit in its lowest place walks down, past the end of its neighbours' grid and
 * then into underflow. */
TEST(exact_dot_keeps_the_lowest_bit)
{
    enum { COUNT = 96 };
    double x[COUNT], y[COUNT];
    for (int top = 0; top > -1000; top -= 900) {
        for (int fall = 0; fall < 220; fall++) {
            for (size_t i = 0; i < COUNT; i++)
                x[i] = ldexp(i % 2 ? 1 : -1, top), y[i] = 1;
            x[6] = 0;
            x[7] = ldexp(0x1.fffffffffffffp0, top);
            y[7] = ldexp(0x1.fffffffffffffp0, -fall);
            expect_dot(x, y, COUNT);
        }
    }
}

TEST(exact_dot_breaks_a_tie_by_any_bit)
{
    for (int top = -900; top < 900; top += 257) {
        for (int below = top - 54; below >= -2148; below--) {
            const double x[] = {ldexp(1, top), ldexp(1, top - 53), ldexp(1, below / 2)};
            const double y[] = {1, 1, ldexp(1, below - below / 2)};
            redop_dot_accumulator got = accumulated(x, y, 3);
            expect_rounded(&got, nextafter(x[0], INFINITY));
        }
    }
}

/* Each product is undone later, so what remains is the one odd product, wherever it stands. */
TEST(exact_dot_finds_one_odd_product)
{
    enum { HALF = 2500, COUNT = 2 * HALF + 1, ODD = 10 };
    static double x[COUNT], y[COUNT];
    static const double odd[ODD][2] = {
        {0x1p-600, -0x1p-600}, {0x1p-1074, 3},         {0x1.8p21, 0x1p28}, {DBL_MAX, 0x1p-1000},
        {DBL_MAX, -2},         {INFINITY, 0},          {-1, INFINITY},     {0, NAN},
        {-0x1p-70, 0x1.1p-70}, {-INFINITY, -0x1p-1074}};
    uint64_t seed = 22;
    for (size_t round = 0; round < 3 * (size_t)ODD; round++) {
        for (size_t i = 0; i < HALF; i++) {
            const double by_kind[] = {draw_double(1023, 20, &seed), draw_double(0, 2047, &seed),
                                      draw_double(900 + (unsigned)i / 8, 5, &seed)};
            x[i] = by_kind[round / ODD], x[HALF + i] = -x[i];
            y[i] = y[HALF + i] = draw_double(1010, 20, &seed);
        }
        size_t place = harness_random(&seed) % COUNT;
        const double *pair = odd[round % ODD];
        x[COUNT - 1] = x[place], y[COUNT - 1] = y[place];
        x[place] = pair[0], y[place] = pair[1];
        redop_dot_accumulator got = accumulated(x, y, COUNT);
        expect_rounded(&got, reference(&pair[0], &pair[1], 1, NULL));
    }
}

/* The products overflow, so they go to the table, and all to one bin. */
TEST(exact_dot_fills_a_bin)
{
    enum { COUNT = 1 << 16 };
    static double x[COUNT], y[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        x[i] = DBL_MAX, y[i] = -0x1.fffffffffffffp4;
    redop_dot_accumulator got = accumulated(x, y, COUNT);
    EXPECT_OK(redop_dot_accumulator_add(&got, (double[]){DBL_MAX, 3},
                                        (double[]){-y[0] * COUNT, 0x1p-1074}, 2));
    expect_rounded(&got, 0x3p-1074);
}

/* Shares the pairs out unevenly, and leaves rank 2 none. */
static void expect_across_ranks(const double *x, const double *y, size_t count)
{
    double *mine = allocate(2 * count, sizeof *mine), got, want = reference(x, y, count, NULL);
    size_t own = 0;
    uint64_t seed = count;
    for (size_t i = count; i-- > 0;) {
        uint64_t rank = harness_random(&seed) % (uint64_t)world_size;
        if ((rank == 2 ? 0 : (int)rank) == world_rank)
            mine[own] = x[i], mine[count + own++] = y[i];
    }
    EXPECT_OK(
        redop_exact_dot(own ? mine : NULL, own ? mine + count : NULL, own, &got, MPI_COMM_WORLD));
    EXPECT(bits_of(got) == bits_of(want), "%zu pairs give %a, not %a", count, got, want);
    free(mine);
}

TEST(exact_dot_across_ranks)
{
    static const struct {
        size_t count;
        double x[3], y[3];
    } cases[] = {
        {0, {0}, {0}},
        {2, {-0.0, 5}, {3, -0.0}},
        {2, {-0.0, -0.0}, {3, -0.0}},
        {2, {2, -3}, {3, 2}},
        {3, {DBL_MAX, 1, DBL_MAX}, {DBL_MAX, 7, -DBL_MAX}},
        {1, {DBL_MAX}, {-DBL_MAX}},
        {2, {DBL_MAX, 0x1p485}, {1, 0x1p485}},
        {3, {DBL_MAX, 0x1p485, 0x1p-1074}, {1, 0x1p485, -0x1p-1074}},
        {1, {0x1p-1074}, {-0x1p-1074}},
        {1, {0x1p-1074}, {0.5}},
        {1, {0x1p-1074}, {1.5}},
        {2, {0x1p-1074, 0x1p-1074}, {0.5, 0x1p-1074}},
        {2, {DBL_MIN, 0x1p-1074}, {1, -0.5}},
        {3, {1, 0x1p-53, 0x1p-1074}, {1, 1, 0x1p-1074}},
        {2, {INFINITY, DBL_MAX}, {0x1p-1074, -DBL_MAX}},
        {2, {INFINITY, INFINITY}, {1, -INFINITY}},
        {1, {-0.0}, {INFINITY}},
        {2, {1, 0}, {1, -NAN}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_across_ranks(cases[i].x, cases[i].y, cases[i].count);

    enum { COUNT = 3001 };
    static double x[COUNT], y[COUNT];
    uint64_t seed = 23;
    for (unsigned span = 40; span < 2000; span *= 35) {
        for (size_t i = 0; i < COUNT; i++) {
            bool undoes = i % 2 == 0 && i > 10;
            x[i] = undoes ? y[i - 1] : draw_double(600, i > 10 ? span : 3, &seed);
            y[i] = undoes ? -x[i - 1] : draw_double(600, i > 10 ? span : 3, &seed);
        }
        expect_across_ranks(x, y, COUNT);
    }
}

TEST(exact_dot_ignores_the_floating_point_mode)
{
    enum { COUNT = 500 };
    double x[COUNT], y[COUNT];
    uint64_t seed = 24;
    for (unsigned round = 0; round < 12; round++) {
        for (size_t i = 0; i < COUNT; i++) {
            x[i] = draw_double(round % 3 * 500, 40, &seed);
            y[i] = draw_double(round % 3 == 1 ? 580 : 1400, 40, &seed);
        }
        x[1] = round == 11 ? INFINITY : 0;
        redop_dot_accumulator want = accumulated(x, y, COUNT), got = {0};
        double rounded = 0;
        enter_odd_mode(round);
        int status = redop_dot_accumulator_add(&got, x, y, COUNT) ||
                     redop_dot_accumulator_round(&got, &rounded);
        leave_odd_mode();
        EXPECT_OK(status);
        ck_assert_mem_eq(&got, &want, sizeof got);
        ck_assert(bits_of(rounded) == bits_of(reference(x, y, COUNT, NULL)));
    }
}

TEST(accumulators_merge)
{
    redop_accumulator sum = {0}, other = {0};
    double got;
    EXPECT_OK(redop_accumulator_add(&sum, (double[]){1e308, 1}, 2));
    EXPECT_OK(redop_accumulator_add(&other, (double[]){-1e308, 0.5}, 2));
    EXPECT_OK(redop_accumulator_merge(&sum, &other));
    EXPECT_OK(redop_accumulator_merge(&sum, &sum));
    EXPECT_OK(redop_accumulator_round(&sum, &got));
    ck_assert(got == 3);

    /* Merged with itself an accumulator doubles, which brings its lowest bit into sight. */
    redop_dot_accumulator least = accumulated(&(double){0x1p-1074}, &(double){-0x1p-1074}, 1);
    redop_dot_accumulator most = accumulated(&(double){DBL_MAX}, &(double){DBL_MAX}, 1);
    for (int doublings = 1; doublings <= 3200; doublings++) {
        EXPECT_OK(redop_dot_accumulator_merge(&least, &least));
        expect_rounded(&least, ldexp(-1, doublings - 2148));
    }
    for (int doublings = 1; doublings <= 91; doublings++)
        EXPECT_OK(redop_dot_accumulator_merge(&most, &most));
    expect_rounded(&most, INFINITY);
    EXPECT_OK(redop_dot_accumulator_merge(&most, &most));
    EXPECT_OK(redop_dot_accumulator_merge(&least, &most));
    EXPECT_ERROR(redop_dot_accumulator_round(&least, &got), REDOP_ERR_LIMIT, "2^2139");
}

TEST(exact_dot_refuses_bad_input_on_every_rank)
{
    double two = 2, dot = 5;
    bool bad = world_rank == world_size - 1;
    EXPECT_ERROR(redop_exact_dot(bad ? NULL : &two, &two, 1, &dot, MPI_COMM_WORLD), REDOP_ERR_ARG,
                 bad ? "x is NULL" : "another rank");
    EXPECT_ERROR(redop_exact_dot(&two, bad ? NULL : &two, 1, &dot, MPI_COMM_WORLD), REDOP_ERR_ARG,
                 bad ? "y is NULL" : "another rank");
    EXPECT_ERROR(redop_exact_dot(&two, &two, 1, bad ? NULL : &dot, MPI_COMM_WORLD), REDOP_ERR_ARG,
                 bad ? "dot is NULL" : "another rank");
    EXPECT_ERROR(redop_exact_dot(&two, &two, bad ? SIZE_MAX : 1, &dot, MPI_COMM_WORLD),
                 REDOP_ERR_ARG, bad ? "count" : "another rank");
    redop_dot_accumulator garbage, four = accumulated(&two, &two, 1);
    memset(&garbage, 0x55, sizeof garbage);
    EXPECT_ERROR(redop_dot_accumulator_add(&garbage, &two, &two, 1), REDOP_ERR_ARG, "all zeros");
    EXPECT_ERROR(redop_dot_accumulator_merge(&four, &garbage), REDOP_ERR_ARG, "other holds no sum");
    EXPECT_ERROR(redop_dot_accumulator_merge(&four, NULL), REDOP_ERR_ARG, "other is NULL");
    EXPECT_ERROR(redop_accumulator_merge(NULL, NULL), REDOP_ERR_ARG, "accumulator is NULL");
    EXPECT_ERROR(redop_dot_accumulator_round(&four, NULL), REDOP_ERR_ARG, "dot is NULL");
    expect_rounded(&four, 4);
    ck_assert(dot == 5);
    EXPECT_OK(redop_exact_dot(&two, &two, 1, &dot, MPI_COMM_WORLD));
    ck_assert(dot == 4 * world_size);
}

/* ---- In a record ---- */

enum { RECORDS = 7 };

/* Packed, so that the fields after `done` are unaligned. */
typedef struct __attribute__((packed)) {
    redop_dot_accumulator dots[2];
    redop_indexed_double lowest[2];
    uint8_t done;
    redop_accumulator sum;
    redop_indexed_float highest;
    double largest;
} norms;

typedef struct {
    double dots[2], sum, largest;
    redop_indexed_double lowest[2], highest;
} answer;

static void offer(redop_indexed_double *best, double value, int64_t index, bool largest)
{
    bool wins = isnan(value) || isnan(best->value) ? !isnan(best->value)
                : largest                          ? is_below(best->value, value)
                                                   : is_below(value, best->value);
    if (index != REDOP_NO_INDEX && (best->index == REDOP_NO_INDEX || wins))
        *best = (redop_indexed_double){value, index};
}

static bool is_entry(double value, int64_t index, redop_indexed_double want)
{
    return index == want.index && bits_of(value) == bits_of(want.value);
}

static void verify_norms(const void *result, const char *how, void *data)
{
    for (size_t i = 0; i < RECORDS; i++) {
        const norms *got = (const norms *)result + i;
        const answer *want = (const answer *)data + i;
        for (size_t j = 0; j < 2; j++) {
            redop_dot_accumulator dot = got->dots[j];
            expect_rounded(&dot, want->dots[j]);
            EXPECT(is_entry(got->lowest[j].value, got->lowest[j].index, want->lowest[j]),
                   "%s: record %zu has the wrong argmin", how, i);
        }
        redop_accumulator exact = got->sum;
        double sum;
        EXPECT_OK(redop_accumulator_round(&exact, &sum));
        EXPECT(bits_of(sum) == bits_of(want->sum) && got->largest == want->largest &&
                   got->done == 1 &&
                   is_entry(got->highest.value, got->highest.index, want->highest),
               "%s: record %zu is wrong", how, i);
    }
}

/* Fills record i of each part. Indices rise with the parts, so the first of equals wins. */
static answer draw_norms(norms *parts, size_t i, uint64_t *seed)
{
    const redop_indexed_double empty = {0, REDOP_NO_INDEX};
    answer want = {.lowest = {empty, empty}, .highest = empty};
    double *x = allocate(3 * PARTS, sizeof *x), *y = x + PARTS, *ones = y + PARTS;
    for (size_t p = 0; p < PARTS; p++) {
        x[p] = i == 0 ? awkward_number(seed) : draw_double(300 + 150 * (unsigned)i, 90, seed);
        y[p] = draw_double(980, 90, seed);
        ones[p] = 1;
        redop_accumulator sum = {0};
        EXPECT_OK(redop_accumulator_add(&sum, &x[p], 1));
        int64_t index = p == i % PARTS ? REDOP_NO_INDEX : (int64_t)p - 1;
        norms *part = &parts[p * RECORDS + i];
        *part = (norms){{accumulated(&x[p], &x[p], 1), accumulated(&x[p], &y[p], 1)},
                        .done = 1,
                        .sum = sum,
                        .largest = fabs(y[p])};
        for (size_t j = 0; j < 2; j++) {
            part->lowest[j] = (redop_indexed_double){awkward_number(seed), index};
            offer(&want.lowest[j], part->lowest[j].value, index, false);
        }
        part->highest = (redop_indexed_float){(float)awkward_number(seed), index};
        offer(&want.highest, part->highest.value, index, true);
        want.largest = fmax(want.largest, part->largest);
    }
    want.dots[0] = reference(x, x, PARTS, NULL);
    want.dots[1] = reference(x, y, PARTS, NULL);
    want.sum = reference(x, ones, PARTS, NULL);
    free(x);
    return want;
}

TEST(record_of_accumulators_and_indexed_values)
{
    const redop_field fields[] = {
        {offsetof(norms, dots), REDOP_TYPE_DOT_ACCUMULATOR, 2, REDOP_SUM},
        {offsetof(norms, lowest), REDOP_TYPE_INDEXED_DOUBLE, 2, REDOP_MIN},
        {offsetof(norms, done), REDOP_TYPE_UINT8, 1, REDOP_LOGICAL_AND},
        {offsetof(norms, sum), REDOP_TYPE_ACCUMULATOR, 1, REDOP_SUM},
        {offsetof(norms, highest), REDOP_TYPE_INDEXED_FLOAT, 1, REDOP_MAX},
        {offsetof(norms, largest), REDOP_TYPE_DOUBLE, 1, REDOP_MAX}};
    norms *parts = allocate(PARTS * RECORDS, sizeof *parts);
    answer want[RECORDS];
    uint64_t seed = 25;
    for (size_t i = 0; i < RECORDS; i++)
        want[i] = draw_norms(parts, i, &seed);
    redop_op *op;
    EXPECT_OK(redop_create_record(fields, 6, sizeof(norms), &op));
    reduce_every_way(op, parts, RECORDS, verify_norms, want);
    redop_free(&op);
    free(parts);
}

/* Aligned, and with no holes, as records that are combined in whole vectors are. */
TEST(record_of_dots_alone)
{
    redop_op *op;
    EXPECT_OK(redop_create_record(&(redop_field){0, REDOP_TYPE_DOT_ACCUMULATOR, 1, REDOP_SUM}, 1,
                                  sizeof(redop_dot_accumulator), &op));
    redop_dot_accumulator *parts = allocate(PARTS, sizeof *parts);
    double *x = allocate(2 * PARTS, sizeof *x), *y = x + PARTS;
    uint64_t seed = 26;
    for (size_t p = 0; p < PARTS; p++) {
        x[p] = draw_double(0, 2047, &seed), y[p] = draw_double(0, 2047, &seed);
        parts[p] = accumulated(&x[p], &y[p], 1);
    }
    redop_dot_accumulator want = accumulated(x, y, PARTS);
    expect_every_way(op, parts, 1, &want);
    redop_free(&op);
    free(x);
    free(parts);
}
