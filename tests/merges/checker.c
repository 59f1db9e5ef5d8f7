/* redop_check on merge ops with one fault each. */
#include "common.h"

enum flaw { NONE, OVERRUNS, WRITES_LEFT, SKIPS_A_BYTE, COUNTS_CALLS, DROPS_A_BYTE, FAILS };

static int flawed(const void *left, size_t left_size, const void *right, size_t right_size,
                  redop_output *out, void *data)
{
    static char calls;
    enum flaw flaw = *(enum flaw *)data;
    size_t size = left_size + right_size;
    char *to;
    if (flaw == FAILS || concatenate(left, left_size, right, right_size, out, NULL) ||
        redop_output_resize(out, size + (flaw == SKIPS_A_BYTE), &to))
        return 7;
    if (flaw == OVERRUNS)
        to[size] = 0;
    if (flaw == WRITES_LEFT && left_size)
        *(char *)left = '!';
    if (flaw == COUNTS_CALLS && size)
        to[0] = calls++;
    if (flaw == DROPS_A_BYTE && size)
        return redop_output_resize(out, size - 1, &to);
    return 0;
}

/* The union's first two ids, which no range of keys can know by itself. */
static int lowest_two(const void *left, size_t left_size, const void *right, size_t right_size,
                      redop_output *out, void *data)
{
    (void)data;
    const int64_t *a = left, *b = right;
    size_t i = 0, j = 0, count = 0, a_count = left_size / 8, b_count = right_size / 8;
    int64_t *to;
    while (count < 2 && (i < a_count || j < b_count)) {
        if (redop_output_resize(out, 8 * (count + 1), &to))
            return 1;
        to[count] = j == b_count || (i < a_count && a[i] < b[j]) ? a[i] : b[j];
        i += i < a_count && a[i] == to[count];
        j += j < b_count && b[j] == to[count];
        count++;
    }
    return 0;
}

static const redop_sample words[] = {{"one", 3}, {"three", 5}, {"x", 1}};
static const int64_t ids[] = {-4, 1, 2, 3, 5, 8, 9};
static const redop_sample sets[] = {{ids, 32}, {ids + 2, 40}, {ids + 6, 8}};

static unsigned faults_of(redop_op *op, const redop_sample *samples,
                          const redop_check_options *options)
{
    unsigned faults = ~0U;
    int status = redop_check(op, samples, 3, MPI_DATATYPE_NULL, options, &faults);
    EXPECT(status == (faults ? REDOP_ERR_UNSOUND : REDOP_SUCCESS), "%s", redop_last_error());
    redop_free(&op);
    return faults;
}

static redop_op *with_flaw(enum flaw flaw, unsigned flags)
{
    static enum flaw chosen;
    chosen = flaw;
    redop_op *op;
    EXPECT_OK(redop_create_merge(flawed, &chosen, NULL, flags, &op));
    return op;
}

static int same_length(const void *a, const void *b, void *data)
{
    (void)data;
    return ((const redop_sample *)a)->size == ((const redop_sample *)b)->size;
}

TEST(each_fault_is_found)
{
    const redop_check_options loosely = {.close = same_length};
    ck_assert_uint_eq(faults_of(with_flaw(NONE, REDOP_PURE), words, NULL), 0);
    ck_assert_uint_eq(faults_of(with_flaw(NONE, REDOP_COMMUTES), words, NULL),
                      REDOP_FAULT_NOT_COMMUTATIVE);
    ck_assert(strstr(redop_last_error(), "{3 bytes: 6f6e65}"));
    ck_assert_uint_eq(faults_of(with_flaw(NONE, REDOP_COMMUTES), words, &loosely), 0);
    ck_assert_uint_eq(faults_of(with_flaw(OVERRUNS, 0), words, NULL), REDOP_FAULT_WRITES_OUTSIDE);
    ck_assert_uint_eq(faults_of(with_flaw(WRITES_LEFT, 0), words, NULL), REDOP_FAULT_WRITES_IN);
    ck_assert_uint_eq(faults_of(with_flaw(SKIPS_A_BYTE, 0), words, NULL), REDOP_FAULT_UNSET_BYTES);
    ck_assert_uint_eq(faults_of(with_flaw(DROPS_A_BYTE, 0), words, NULL),
                      REDOP_FAULT_NOT_ASSOCIATIVE);
    ck_assert_uint_eq(faults_of(with_flaw(COUNTS_CALLS, 0), words, &loosely), 0);
    ck_assert_uint_eq(faults_of(with_flaw(COUNTS_CALLS, REDOP_PURE), words, &loosely),
                      REDOP_FAULT_UNSET_BYTES);
}

TEST(keys_are_examined)
{
    redop_op *op;
    EXPECT_OK(redop_create_union(REDOP_TYPE_INT64, &op));
    ck_assert_uint_eq(faults_of(op, sets, NULL), 0);
    EXPECT_OK(redop_create_merge(lowest_two, NULL, NULL, REDOP_COMMUTES, &op));
    ck_assert_uint_eq(faults_of(op, sets, NULL), 0);
    EXPECT_OK(redop_create_merge(lowest_two, NULL, NULL, REDOP_COMMUTES, &op));
    EXPECT_OK(redop_set_keys(op, REDOP_KEY_INT64, 8));
    ck_assert_uint_eq(faults_of(op, sets, NULL), REDOP_FAULT_SPLIT);
    ck_assert(strstr(redop_last_error(), "keys -4 1"));
    op = with_flaw(NONE, 0);
    EXPECT_OK(redop_set_keys(op, REDOP_KEY_INT64, 8));
    ck_assert(faults_of(op, sets, NULL) & REDOP_FAULT_NOT_SORTED);
}

TEST(bad_samples_and_failures_are_errors)
{
    redop_op *op = with_flaw(FAILS, 0);
    MPI_Datatype none = MPI_DATATYPE_NULL;
    EXPECT_ERROR(redop_check(op, words, 3, none, NULL, NULL), REDOP_ERR_OP, "returned 7");
    EXPECT_ERROR(redop_check(op, "text", 4, MPI_CHAR, NULL, NULL), REDOP_ERR_TYPE, "redop_sample");
    EXPECT_ERROR(redop_check(op, words, 0, none, NULL, NULL), REDOP_ERR_ARG, "count is 0");
    EXPECT_OK(redop_set_keys(op, REDOP_KEY_UINT64, 8));
    EXPECT_ERROR(redop_check(op, sets, 3, none, NULL, NULL), REDOP_ERR_ARG,
                 "sample 0: the input is not sorted");
    redop_free(&op);
}
