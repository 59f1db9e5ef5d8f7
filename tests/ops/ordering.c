/* Min, max, argmin, argmax and top-k, against sorting. */
#include "device.h"
#include "reduce.h"

#include <math.h>
#include <stdlib.h>

typedef redop_indexed_double entry;

struct order {
    bool largest, nan_first;
};

static int compare(const void *left, const void *right, void *data)
{
    const entry *a = left, *b = right;
    const struct order *order = data;
    if ((a->index == REDOP_NO_INDEX) != (b->index == REDOP_NO_INDEX))
        return a->index == REDOP_NO_INDEX ? 1 : -1;
    if (!isnan(a->value) != !isnan(b->value))
        return !isnan(a->value) == order->nan_first ? 1 : -1;
    if (!isnan(a->value) && bits_of(a->value) != bits_of(b->value))
        return is_below(a->value, b->value) == order->largest ? 1 : -1;
    return (a->index > b->index) - (a->index < b->index);
}

/* Distinct for each serial number, of either sign, and alike in their lower halves. */
static int64_t draw_index(size_t serial, uint64_t *seed)
{
    return (int64_t)(harness_random(seed) << 56 | (uint64_t)serial << 32);
}

static void store(entry from, redop_type type, bool indexed, char *to)
{
    if (type == REDOP_TYPE_FLOAT)
        memcpy(to, &(float){(float)from.value}, sizeof(float));
    else
        memcpy(to, &from.value, sizeof from.value);
    if (indexed)
        memcpy(to + offsetof(entry, index), &from.index, sizeof from.index);
}

static void expect_extremum(redop_type type, bool indexed, struct order order)
{
    enum { COUNT = 1203 };
    size_t size = indexed ? sizeof(entry) : type == REDOP_TYPE_FLOAT ? 4 : 8;
    char *parts = allocate(PARTS * COUNT, size), *expected = allocate(COUNT, size);
    entry *column = allocate(PARTS, sizeof *column);
    memset(expected, UNTOUCHED, COUNT * size);
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++) {
        /* Few distinct values in a column, so that ties, zeros and NaNs decide it. */
        double pool[] = {awkward_number(&seed), awkward_number(&seed), awkward_number(&seed)};
        for (size_t part = 0; part < PARTS; part++) {
            bool empty = indexed && part != i % PARTS && harness_random(&seed) % 4 == 0;
            column[part].value = pool[harness_random(&seed) % 3];
            column[part].index = empty ? REDOP_NO_INDEX : draw_index(part, &seed);
            store(column[part], type, indexed, parts + (part * COUNT + i) * size);
        }
        qsort_r(column, PARTS, sizeof *column, compare, &order);
        if (!indexed && isnan(column[0].value))
            column[0].value = NAN;
        store(column[0], type, indexed, expected + i * size);
    }

    int (*const create[2][2])(redop_type, redop_nan_policy, redop_op **) = {
        {redop_create_min, redop_create_max}, {redop_create_argmin, redop_create_argmax}};
    redop_op *op;
    EXPECT_OK(create[indexed][order.largest](
        type, order.nan_first ? REDOP_NAN_PROPAGATE : REDOP_NAN_IGNORE, &op));
    expect_every_way(op, parts, COUNT, expected);
    redop_free(&op);
    free(column);
    free(expected);
    free(parts);
}

TEST(min_max_argmin_argmax)
{
    for (unsigned i = 0; i < 16; i++)
        expect_extremum(i & 1 ? REDOP_TYPE_FLOAT : REDOP_TYPE_DOUBLE, i & 2,
                        (struct order){i & 4, i & 8});
}

static void expect_top_k(size_t k, bool largest, bool own_indices)
{
    enum { LISTS = 5 };
    redop_order order = largest ? REDOP_LARGEST : REDOP_SMALLEST;
    size_t most = 3 * k + 2;
    entry *parts = allocate(PARTS * LISTS * k, sizeof *parts);
    entry *expected = allocate(LISTS * k, sizeof *expected);
    entry *all = allocate(PARTS * most, sizeof *all);
    double *values = allocate(most, sizeof *values);
    int64_t *indices = allocate(most, sizeof *indices);
    uint64_t seed = k;
    for (size_t list = 0; list < LISTS; list++) {
        size_t total = 0, limits[LISTS] = {0, k / PARTS + 1, k, most, most};
        for (size_t part = 0; part < PARTS; part++) {
            size_t count = harness_random(&seed) % (limits[list] + 1);
            int64_t first = own_indices ? 7 : draw_index(part, &seed);
            for (size_t i = 0; i < count; i++, total++) {
                values[i] = awkward_number(&seed);
                indices[i] = own_indices ? draw_index(total, &seed) : (int64_t)i;
                all[total] = (entry){values[i], first + indices[i]};
            }
            EXPECT_OK(redop_top_k_select(k, order, values, own_indices ? indices : NULL, first,
                                         count, &parts[(part * LISTS + list) * k]));
        }
        qsort_r(all, total, sizeof *all, compare, &(struct order){largest, false});
        for (size_t i = 0; i < k; i++)
            expected[list * k + i] = i < total ? all[i] : (entry){NAN, REDOP_NO_INDEX};
    }
    redop_op *op;
    EXPECT_OK(redop_create_top_k(k, order, &op));
    expect_every_way(op, parts, LISTS, expected);
    redop_free(&op);
    free(indices);
    free(values);
    free(all);
    free(expected);
    free(parts);
}

TEST(top_k)
{
    const size_t lengths[] = {1, 2, 3, 10, 64, 601};
    /* CUDA compiles the kernel again for each k. */
    size_t step = device_kind() == REDOP_DEVICE_CUDA ? 3 : 1;
    for (size_t i = step - 1; i < sizeof lengths / sizeof *lengths; i += step) {
        expect_top_k(lengths[i], true, i % 2);
        expect_top_k(lengths[i], false, !(i % 2));
    }
}

static void expect_entries(const entry *got, const entry *want, size_t count)
{
    for (size_t i = 0; i < count; i++)
        EXPECT(bits_of(got[i].value) == bits_of(want[i].value) && got[i].index == want[i].index,
               "entry %zu is %g at %lld", i, got[i].value, (long long)got[i].index);
}

TEST(top_k_keeps_equal_entries_and_skips_empty_ones)
{
    entry list[3], twice[3];
    const entry selected[] = {{2, 6}, {1, 5}, {NAN, REDOP_NO_INDEX}};
    const entry merged[] = {{2, 6}, {2, 6}, {1, 5}};
    const double values[] = {9, 1, 2};
    const int64_t indices[] = {REDOP_NO_INDEX, 5, 6};
    EXPECT_OK(redop_top_k_select(3, REDOP_LARGEST, values, indices, 0, 3, list));
    expect_entries(list, selected, 3);
    redop_op *op;
    EXPECT_OK(redop_create_top_k(3, REDOP_LARGEST, &op));
    memcpy(twice, list, sizeof list);
    EXPECT_OK(redop_reduce_local(list, twice, 1, redop_mpi_type(op), op));
    expect_entries(twice, merged, 3);
    redop_free(&op);
}

TEST(ordering_refuses_bad_input)
{
    redop_op *op = NULL;
    EXPECT_ERROR(redop_create_min(REDOP_TYPE_INT32, REDOP_NAN_IGNORE, &op), REDOP_ERR_ARG,
                 "redop_create_min: type");
    EXPECT_ERROR(redop_create_argmax(REDOP_TYPE_FLOAT, 3, &op), REDOP_ERR_ARG, "policy is 3");
    EXPECT_ERROR(redop_create_top_k(0, REDOP_LARGEST, &op), REDOP_ERR_ARG, "k is 0");
    EXPECT_ERROR(redop_create_top_k(REDOP_MAX_K + 1, REDOP_LARGEST, &op), REDOP_ERR_LIMIT, "k is");
    EXPECT_ERROR(redop_create_top_k(1, 0, &op), REDOP_ERR_ARG, "order is 0");
    ck_assert_ptr_null(op);
    EXPECT_OK(redop_create_top_k(REDOP_MAX_K, REDOP_LARGEST, &op));
    redop_free(&op);

    entry list = {4, 2};
    const double values[] = {1, 2};
    EXPECT_ERROR(redop_top_k_select(1, REDOP_LARGEST, NULL, NULL, 0, 2, &list), REDOP_ERR_ARG,
                 "values is NULL");
    EXPECT_ERROR(redop_top_k_select(1, REDOP_LARGEST, values, NULL, 0, 2, NULL), REDOP_ERR_ARG,
                 "list is NULL");
    EXPECT_ERROR(redop_top_k_select(1, REDOP_LARGEST, values, NULL, INT64_MAX - 1, 2, &list),
                 REDOP_ERR_ARG, "values[1] is out of range");
    EXPECT_ERROR(
        redop_top_k_select(1, REDOP_LARGEST, values, (int64_t[]){INT64_MIN, 0}, -1, 2, &list),
        REDOP_ERR_ARG, "values[0] is out of range");
    ck_assert(list.value == 4 && list.index == 2);
}
