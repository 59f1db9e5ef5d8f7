/* redop_check, on ops that are broken in each way and on sound ones. */
#include "device.h"
#include "reduce.h"

#include <math.h>
#include <redop/kernel.h>

static const int integers[] = {3, 0, -7, 12, 100};
static const double reals[] = {0.1, 0.2, 0.3, -1e-3, 7e5};

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Exactly these faults are found, and the report has these words. Frees the op. */
static void expect_faults(redop_op *op, const void *samples, size_t count, MPI_Datatype type,
                          const redop_check_options *options, unsigned expected, const char *words)
{
    unsigned faults = ~0u;
    int status = redop_check(op, samples, count, type, options, &faults);
    EXPECT(status == (expected ? REDOP_ERR_UNSOUND : REDOP_SUCCESS) && faults == expected &&
               (!expected || strstr(redop_last_error(), words)),
           "got %d and faults %u, not faults %u and \"%s\": %s", status, faults, expected, words,
           redop_last_error());
    redop_free(&op);
}

static redop_op *closure(redop_fn *fn, const void *data, unsigned flags)
{
    redop_op *op;
    EXPECT_OK(redop_create(fn, (void *)data, NULL, flags, &op));
    return op;
}

enum flaw {
    NONE,
    FIRST_ONLY,
    DROPS_TAIL,
    SMALL_SCRATCH,
    ONE_TOO_MANY,
    COUNTS_BYTES,
    FIXED_COUNT,
    ZERO_BEFORE,
    FAR_AWAY,
    PAST_IN,
    CLEARS_IN,
    KEEPS_LEFT,
    SUBTRACTS,
    FAILS
};

static int flawed_sum(const void *left, void *right, size_t count, MPI_Datatype type, void *data)
{
    (void)type;
    unsigned *in = (unsigned *)left, *inout = right;
    enum flaw flaw = *(const enum flaw *)data;
    size_t done = flaw == FIRST_ONLY                      ? 1
                  : flaw == DROPS_TAIL && count > 16      ? count - count % 16
                  : flaw == SMALL_SCRATCH && count > 4096 ? 4096
                  : flaw == ONE_TOO_MANY                  ? count + 1
                  : flaw == COUNTS_BYTES                  ? count * sizeof *in
                  : flaw == FIXED_COUNT                   ? 22000
                                                          : count;
    for (size_t i = 0; i < done; i++)
        inout[i] = flaw == KEEPS_LEFT  ? in[i]
                   : flaw == SUBTRACTS ? in[i] - inout[i]
                                       : in[i] + inout[i];
    if (flaw == ZERO_BEFORE)
        inout[-1] = 0;
    if (flaw == FAR_AWAY)
        inout[count + 5000]++;
    if (flaw == PAST_IN)
        in[count] = 9;
    if (flaw == CLEARS_IN && in[0] == 12)
        in[0] = 0;
    return flaw == FAILS ? redop_fail(REDOP_ERR_OP, "out of luck") : 0;
}

TEST(check_finds_each_fault_in_a_closure)
{
    static const struct {
        enum flaw flaw;
        unsigned flags, faults;
        const char *words;
    } cases[] = {
        {NONE, REDOP_COMMUTES, 0, ""},
        {KEEPS_LEFT, 0, 0, ""},
        {FIRST_ONLY, REDOP_COMMUTES, REDOP_FAULT_SPLIT,
         "in = -7 and inout = 3 give -4 alone, but 3 as element 1 of 2"},
        {DROPS_TAIL, 0, REDOP_FAULT_SPLIT, "as element 16 of 17"},
        {SMALL_SCRATCH, 0, REDOP_FAULT_SPLIT, "as element 4096 of 4097"},
        {ONE_TOO_MANY, REDOP_COMMUTES, REDOP_FAULT_WRITES_OUTSIDE,
         "count of 1, it changed inout[1]"},
        {COUNTS_BYTES, REDOP_COMMUTES, REDOP_FAULT_WRITES_OUTSIDE,
         "in[0] was 3 and inout[0] was 3"},
        {FIXED_COUNT, 0, REDOP_FAULT_WRITES_OUTSIDE, "it changed inout["},
        {ZERO_BEFORE, 0, REDOP_FAULT_WRITES_OUTSIDE, "it changed inout[-1]"},
        {FAR_AWAY, 0, REDOP_FAULT_WRITES_OUTSIDE, "it changed inout[5001]"},
        {PAST_IN, 0, REDOP_FAULT_WRITES_OUTSIDE, "it changed in[1]"},
        {CLEARS_IN, REDOP_COMMUTES, REDOP_FAULT_WRITES_IN, "in[0], which was 12"},
        {KEEPS_LEFT, REDOP_COMMUTES, REDOP_FAULT_NOT_COMMUTATIVE,
         "a = 0 and b = 3, a op b is 0 and b op a is 3"},
        {SUBTRACTS, 0, REDOP_FAULT_NOT_ASSOCIATIVE,
         "a = 3, b = 3 and c = 3, (a op b) op c is -3 and a op (b op c) is 3"},
        {SUBTRACTS, REDOP_COMMUTES, REDOP_FAULT_NOT_ASSOCIATIVE | REDOP_FAULT_NOT_COMMUTATIVE,
         "REDOP_COMMUTES"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_faults(closure(flawed_sum, &cases[i].flaw, cases[i].flags), integers,
                      COUNT(integers), MPI_INT, NULL, cases[i].faults, cases[i].words);

    /* The stray zero is invisible among the samples. */
    expect_faults(closure(flawed_sum, &(enum flaw){ZERO_BEFORE}, 0), &(int){0}, 1, MPI_INT, NULL,
                  REDOP_FAULT_WRITES_OUTSIDE, "inout[-1]");
}

TEST(check_tries_every_one_of_many_samples)
{
    static int many[20000];
    many[COUNT(many) - 1] = 12;
    expect_faults(closure(flawed_sum, &(enum flaw){CLEARS_IN}, 0), many, COUNT(many), MPI_INT, NULL,
                  REDOP_FAULT_WRITES_IN, "which was 12");
}

static redop_op *wrapped(MPI_Op mpi_op)
{
    redop_op *op;
    EXPECT_OK(redop_wrap(mpi_op, &op));
    return op;
}

static int within(const void *a, const void *b, void *distance)
{
    return fabs(*(const double *)a - *(const double *)b) <= *(double *)distance;
}

TEST(check_takes_a_tolerance_or_a_comparison)
{
    const struct {
        redop_check_options options;
        unsigned faults;
    } cases[] = {
        {{.tolerance = 0}, REDOP_FAULT_NOT_ASSOCIATIVE},
        {{.tolerance = 1e-18}, REDOP_FAULT_NOT_ASSOCIATIVE},
        {{.tolerance = 1e-15}, 0},
        {{.close = within, .data = &(double){1e-9}}, 0},
        {{.tolerance = 1, .close = within, .data = &(double){1e-12}}, REDOP_FAULT_NOT_ASSOCIATIVE},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_faults(wrapped(MPI_SUM), reals, COUNT(reals), MPI_DOUBLE, &cases[i].options,
                      cases[i].faults, "0.10000000000000001");

    /* Cancellation leaves an error that is small beside the operands, not beside the result. */
    expect_faults(wrapped(MPI_SUM), (float[]){1e9f, -1e9f, 1, NAN, -NAN, INFINITY}, 6, MPI_FLOAT,
                  &(redop_check_options){.tolerance = 1e-6}, 0, "");

    /* A complex product's real part may be far smaller than its rounding error. */
    const double turns[][2] = {{1e-9, 0.7}, {1e-9, 1.3}, {0.3, 0.3000000001}, {1e-9, 1e-9}};
    expect_faults(wrapped(MPI_PROD), turns, COUNT(turns), MPI_C_DOUBLE_COMPLEX,
                  &(redop_check_options){.tolerance = 1e-15}, 0, "");
}

typedef struct pair {
    double value;
    int index;
} pair;

/* Without a rule for ties, the winner depends on the operands' order. */
static int careless_argmax(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)type;
    (void)data;
    for (size_t i = 0; i < count; i++)
        if (((const pair *)in)[i].value > ((pair *)inout)[i].value)
            memcpy((pair *)inout + i, (const pair *)in + i, sizeof(pair));
    return 0;
}

static int same_pair(const void *left, const void *right, void *data)
{
    (void)data;
    const pair *a = left, *b = right;
    return a->value == b->value && a->index == b->index;
}

TEST(check_reads_the_datatype)
{
    pair samples[4];
    for (int i = 0; i < 4; i++) {
        memset(&samples[i], i, sizeof(pair));
        samples[i].value = i == 0 ? 1 : 2.5;
        samples[i].index = i == 3 ? -4 : 7;
    }
    MPI_Datatype fields, resized, nested, bytes;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(pair, index)},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &fields);
    MPI_Type_create_resized(fields, 0, sizeof(pair), &resized);
    MPI_Type_vector(1, 1, 1, resized, &nested);
    MPI_Type_contiguous(sizeof(pair), MPI_BYTE, &bytes);
    MPI_Type_commit(&nested);
    MPI_Type_commit(&bytes);

    /* The first three samples tie only with what differs in padding. */
    const MPI_Datatype types[] = {MPI_DOUBLE_INT, nested};
    for (size_t i = 0; i < COUNT(types); i++) {
        expect_faults(closure(careless_argmax, NULL, REDOP_COMMUTES), samples, 3, types[i], NULL, 0,
                      "");
        expect_faults(closure(careless_argmax, NULL, REDOP_COMMUTES), samples, 4, types[i], NULL,
                      REDOP_FAULT_NOT_COMMUTATIVE, "a = {2.5, -4} and b = {2.5, 7}");
    }
    expect_faults(wrapped(MPI_MAXLOC), samples, 4, MPI_DOUBLE_INT, NULL, 0, "");
    expect_faults(closure(careless_argmax, NULL, REDOP_COMMUTES), samples, 3, bytes, NULL,
                  REDOP_FAULT_NOT_COMMUTATIVE, "padding was compared too");
    expect_faults(closure(careless_argmax, NULL, REDOP_COMMUTES), samples, 3, bytes,
                  &(redop_check_options){.close = same_pair}, 0, "");
    MPI_Type_free(&bytes);
    MPI_Type_free(&nested);
    MPI_Type_free(&resized);
    MPI_Type_free(&fields);
}

/* clang-format off */
REDOP_KERNEL_RUN(strays,
    typedef int strays_elem;
    typedef struct { int extra; } strays_state;

    static inline void strays_combine(const int *in, int *inout, size_t count, size_t size,
                                      const strays_state *s)
    {
        for (size_t i = 0; i < count + (size_t)s->extra; i++)
            inout[i] = (in[i] + inout[i]) / 2;
    }
)

/* A character constant is an int in C and a char in C++, which is what a GPU compiles. */
REDOP_KERNEL(two_faced,
    typedef int two_faced_elem;
    typedef void two_faced_state;

    static inline int two_faced_combine(int a, int b, const two_faced_state *s)
    {
        return a + b + (int)sizeof('a');
    }
)
/* clang-format on */

TEST(check_finds_faults_in_a_kernel)
{
    for (int extra = 0; extra < 2; extra++) {
        redop_op *op;
        EXPECT_OK(redop_create_kernel(&strays, &(strays_state){extra}, REDOP_COMMUTES, &op));
        expect_faults(op, integers, COUNT(integers), MPI_INT, NULL,
                      REDOP_FAULT_NOT_ASSOCIATIVE | (extra ? REDOP_FAULT_WRITES_OUTSIDE : 0),
                      "not associative");
    }
}

REDOP_KERNEL_RUN(
    overruns,
    typedef struct {
        double value;
        int index;
    } overruns_elem;
    typedef void overruns_state;
    static inline void overruns_combine(const overruns_elem *in, overruns_elem *inout, size_t count,
                                        size_t size, const void *s) { inout[count].index++; })

TEST(check_sees_a_stray_kernel_on_a_datatype_with_holes)
{
    redop_op *op;
    EXPECT_OK(redop_create_kernel(&overruns, NULL, 0, &op));
    expect_faults(op, &(overruns_elem){1, 2}, 1, MPI_DOUBLE_INT, NULL, REDOP_FAULT_WRITES_OUTSIDE,
                  "writes outside");
}

TEST(check_compares_the_device_and_leaves_the_op_there)
{
    redop_op *op;
    EXPECT_OK(redop_create_kernel(&two_faced, NULL, REDOP_COMMUTES, &op));
    move_to_device(op);
    bool on_cuda = device_kind() == REDOP_DEVICE_CUDA;
    unsigned faults;
    int result = redop_check(op, integers, COUNT(integers), MPI_INT, NULL, &faults);
    ck_assert_uint_eq(faults, on_cuda ? REDOP_FAULT_DEVICE : 0);
    if (on_cuda)
        EXPECT_ERROR(result, REDOP_ERR_UNSOUND,
                     "in = 3 and inout = 3 give 10 on the CPU, but 7 on CUDA device");
    int sum = 0;
    EXPECT_OK(redop_reduce_local(&(int){0}, &sum, 1, MPI_INT, op));
    ck_assert_int_eq(sum, on_cuda ? 1 : 4);
    redop_free(&op);
}

static void expect_sound(redop_op *op, const void *samples, size_t count, redop_close_fn *close)
{
    move_to_device(op);
    expect_faults(op, samples, count, redop_mpi_type(op), &(redop_check_options){.close = close}, 0,
                  "");
}

static int close_moments(const void *left, const void *right, void *data)
{
    (void)data;
    const redop_moments *a = left, *b = right;
    return a->count == b->count && a->min == b->min && a->max == b->max &&
           fabs(a->mean - b->mean) <= 1e-14 * fabs(a->mean) &&
           fabs(a->variance - b->variance) <= 1e-14 * a->variance;
}

TEST(check_passes_the_ready_made_ops)
{
    enum { SAMPLES = 24, K = 3 };
    double values[SAMPLES + 2 * K];
    redop_indexed_double lists[SAMPLES][K];
    redop_accumulator sums[SAMPLES] = {0};
    redop_moments moments[SAMPLES] = {0};
    uint64_t seed = 12;
    for (size_t i = 0; i < COUNT(values); i++)
        values[i] = awkward_number(&seed);
    for (size_t i = 0; i < SAMPLES; i++) {
        EXPECT_OK(
            redop_top_k_select(K, REDOP_SMALLEST, values + i, NULL, 0, i % (2 * K), lists[i]));
        EXPECT_OK(redop_accumulator_add(&sums[i], values + i, i % K));
        EXPECT_OK(redop_moments_add(&moments[i], reals + i % 3, i / 3 % 3));
    }
    redop_op *op;
    EXPECT_OK(redop_create_max(REDOP_TYPE_DOUBLE, REDOP_NAN_IGNORE, &op));
    expect_sound(op, values, SAMPLES, NULL);
    EXPECT_OK(redop_create_argmin(REDOP_TYPE_DOUBLE, REDOP_NAN_PROPAGATE, &op));
    expect_sound(op, lists, SAMPLES, NULL);
    EXPECT_OK(redop_create_top_k(K, REDOP_SMALLEST, &op));
    expect_sound(op, lists, SAMPLES, NULL);
    EXPECT_OK(redop_create_exact_sum(&op));
    expect_sound(op, sums, SAMPLES, NULL);
    EXPECT_OK(redop_create_record(&(redop_field){8, REDOP_TYPE_DOUBLE, 1, REDOP_MIN}, 1, 24, &op));
    expect_sound(op, values, COUNT(values) / 3, NULL);
    EXPECT_OK(redop_create_moments(&op));
    expect_sound(op, moments, SAMPLES, close_moments);
}

TEST(check_refuses_bad_input)
{
    redop_op *op = closure(flawed_sum, &(enum flaw){FAILS}, 0);
    unsigned faults = 99;
    EXPECT_ERROR(redop_check(op, integers, 2, MPI_INT, NULL, &faults), REDOP_ERR_OP, "out of luck");
    EXPECT_ERROR(redop_check(NULL, integers, 2, MPI_INT, NULL, &faults), REDOP_ERR_ARG,
                 "op is NULL");
    EXPECT_ERROR(redop_check(op, NULL, 2, MPI_INT, NULL, &faults), REDOP_ERR_ARG,
                 "samples is NULL");
    EXPECT_ERROR(redop_check(op, integers, 0, MPI_INT, NULL, &faults), REDOP_ERR_ARG, "count is 0");
    EXPECT_ERROR(redop_check(op, integers, SIZE_MAX, MPI_INT, NULL, &faults), REDOP_ERR_ARG,
                 "count");
    EXPECT_ERROR(redop_check(op, integers, 2, MPI_DATATYPE_NULL, NULL, &faults), REDOP_ERR_TYPE,
                 "MPI_DATATYPE_NULL");
    redop_check_options options = {.tolerance = NAN};
    EXPECT_ERROR(redop_check(op, integers, 2, MPI_INT, &options, &faults), REDOP_ERR_ARG,
                 "tolerance");
    options.tolerance = 1;
    EXPECT_ERROR(redop_check(op, integers, 2, MPI_BYTE, &options, &faults), REDOP_ERR_ARG,
                 "plain bytes");
    redop_free(&op);
    EXPECT_OK(redop_create_kernel(&two_faced, NULL, 0, &op));
    EXPECT_ERROR(redop_check(op, reals, 2, MPI_DOUBLE, NULL, &faults), REDOP_ERR_TYPE,
                 "MPI_DOUBLE");
    ck_assert_uint_eq(faults, 99);
    redop_free(&op);
}

TEST(a_built_in_op_on_a_type_that_it_does_not_take_is_refused)
{
    redop_op *op;
    EXPECT_OK(redop_wrap(MPI_BAND, &op));
    EXPECT_ERROR(redop_check(op, reals, COUNT(reals), MPI_DOUBLE, NULL, NULL), REDOP_ERR_TYPE,
                 "redop_check: MPI does not define this built-in op on MPI_DOUBLE");
    expect_faults(op, integers, COUNT(integers), MPI_INT, NULL, 0, "");
}

static int keep_left_triple(const void *in, void *inout, size_t count, MPI_Datatype type,
                            void *data)
{
    (void)type, (void)data;
    memcpy(inout, in, count * 3 * sizeof(int));
    return 0;
}

TEST(a_datatype_may_be_uncommitted_or_made_with_large_counts)
{
    const struct {
        int whole[2];
        float real;
    } samples[] = {{{1, -2}, 0.5f}, {{3, 4}, 1.5f}};
    MPI_Datatype parts[] = {MPI_INT, MPI_FLOAT}, type;
#if MPI_VERSION >= 4
    MPI_Type_create_struct_c(2, (MPI_Count[]){2, 1}, (MPI_Count[]){0, 8}, parts, &type);
#else
    MPI_Type_create_struct(2, (int[]){2, 1}, (MPI_Aint[]){0, 8}, parts, &type);
#endif
    expect_faults(closure(keep_left_triple, NULL, REDOP_COMMUTES), samples, 2, type, NULL,
                  REDOP_FAULT_NOT_COMMUTATIVE, "a = {3, 4, 1.5} and b = {1, -2, 0.5}");
    MPI_Type_free(&type);
}
