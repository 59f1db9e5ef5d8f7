#include "device.h"
#include "reduce.h"

#include <math.h>
#include <stdlib.h>

static const size_t sizes[] = {0, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8};

/* Wide enough for every type's values. */
typedef long double value;

#define EACH_TYPE(X)                                                                               \
    X(INT8, int8_t)                                                                                \
    X(INT16, int16_t)                                                                              \
    X(INT32, int32_t)                                                                              \
    X(INT64, int64_t)                                                                              \
    X(UINT8, uint8_t)                                                                              \
    X(UINT16, uint16_t)                                                                            \
    X(UINT32, uint32_t)                                                                            \
    X(UINT64, uint64_t)                                                                            \
    X(FLOAT, float)                                                                                \
    X(DOUBLE, double)

static value load(redop_type type, const char *at)
{
#define LOAD(name, c_type)                                                                         \
    if (type == REDOP_TYPE_##name)                                                                 \
        return *(c_type *)memcpy(&(c_type){0}, at, sizeof(c_type));
    EACH_TYPE(LOAD)
    abort();
}

static void store_real(redop_type type, char *at, double real)
{
    if (type == REDOP_TYPE_FLOAT)
        memcpy(at, &(float){(float)real}, sizeof(float));
    else
        memcpy(at, &real, sizeof real);
}

static void store_integer(redop_type type, char *at, uint64_t bits)
{
#define STORE(name, c_type)                                                                        \
    if (type == REDOP_TYPE_##name)                                                                 \
        memcpy(at, &(c_type){(c_type)bits}, sizeof(c_type));
    EACH_TYPE(STORE)
}

static uint64_t wrapped(value integer)
{
    return integer < 0 ? (uint64_t)(int64_t)integer : (uint64_t)integer;
}

static void combine_reals(const redop_field *field, double a, double b, char *to)
{
    double extreme = is_below(a, b) == (field->rule == REDOP_MIN) ? a : b;
    store_real(field->type, to,
               field->rule == REDOP_SUM       ? a + b
               : field->rule == REDOP_PRODUCT ? a * b
               : isnan(a) || isnan(b)         ? NAN
                                              : extreme);
}

static void combine_integers(const redop_field *field, value a, value b, char *to)
{
    uint64_t x = wrapped(a), y = wrapped(b);
    uint64_t by_rule[] = {
        [REDOP_SUM] = x + y,         [REDOP_PRODUCT] = x * y,      [REDOP_MIN] = a < b ? x : y,
        [REDOP_MAX] = a > b ? x : y, [REDOP_LOGICAL_AND] = x && y, [REDOP_LOGICAL_OR] = x || y,
        [REDOP_BITWISE_AND] = x & y, [REDOP_BITWISE_OR] = x | y};
    store_integer(field->type, to, by_rule[field->rule]);
}

/* Real sums and products are exact in any order. The rest are drawn so that many parts do not all
 * give the same answer. */
static void draw(const redop_field *field, char *at, uint64_t *seed)
{
    uint64_t bits = harness_random(seed);
    bool rare = harness_random(seed) % PARTS == 0;
    uint64_t one_bit = UINT64_C(1) << bits % (8 * sizes[field->type]);
    uint64_t by_rule[] = {[REDOP_SUM] = bits,
                          [REDOP_PRODUCT] = bits | 1,
                          [REDOP_MIN] = bits,
                          [REDOP_MAX] = bits,
                          [REDOP_LOGICAL_AND] = rare ? 0 : one_bit,
                          [REDOP_LOGICAL_OR] = rare ? one_bit : 0,
                          [REDOP_BITWISE_AND] = ~one_bit,
                          [REDOP_BITWISE_OR] = one_bit};
    if (field->type < REDOP_TYPE_FLOAT)
        store_integer(field->type, at, by_rule[field->rule]);
    else if (field->rule == REDOP_SUM)
        store_real(field->type, at, (double)(bits % 2001) / 8 - 125);
    else if (field->rule == REDOP_PRODUCT)
        store_real(field->type, at, ((double)(bits % 4) - 1.5) * 2);
    else
        store_real(field->type, at, rare ? awkward_number(seed) : (double)(bits % 99) - 49);
}

static void expect_record(const redop_field *fields, size_t field_count, size_t size, size_t count,
                          uint64_t seed)
{
    char *parts = allocate(PARTS * count, size), *expected = allocate(count, size);
    memset(expected, UNTOUCHED, count * size);
    for (size_t i = 0; i < PARTS * count; i++) {
        for (const redop_field *field = fields; field < fields + field_count; field++) {
            for (size_t j = 0; j < field->count; j++) {
                size_t offset = field->offset + j * sizes[field->type];
                char *at = parts + i * size + offset, *sum = expected + i % count * size + offset;
                draw(field, at, &seed);
                value a = load(field->type, at), b = load(field->type, sum);
                if (i < count)
                    memcpy(sum, at, sizes[field->type]);
                else if (field->type >= REDOP_TYPE_FLOAT)
                    combine_reals(field, (double)a, (double)b, sum);
                else
                    combine_integers(field, a, b, sum);
            }
        }
    }
    redop_op *op;
    EXPECT_OK(redop_create_record(fields, field_count, size, &op));
    expect_every_way(op, parts, count, expected);
    redop_free(&op);
    free(expected);
    free(parts);
}

/* Packed, with gaps, and listed from the last field to the first. */
TEST(record_of_every_type_and_rule)
{
    for (size_t length = 1; length < 70; length = 4 * length - 1) {
        redop_field fields[REDOP_MAX_FIELDS], *first = fields + REDOP_MAX_FIELDS;
        size_t size = 0;
        uint64_t seed = length;
        for (redop_type type = REDOP_TYPE_INT8; type <= REDOP_TYPE_DOUBLE; type++) {
            redop_rule last = type < REDOP_TYPE_FLOAT ? REDOP_BITWISE_OR : REDOP_MAX;
            for (redop_rule rule = REDOP_SUM; rule <= last; rule++) {
                *--first = (redop_field){size, type, length, rule};
                size += length * sizes[type] + harness_random(&seed) % 3;
            }
        }
        expect_record(first, (size_t)(fields + REDOP_MAX_FIELDS - first), size, 19, seed);
    }
}

TEST(record_with_no_holes)
{
    /* CUDA compiles the kernel again for each size of record. */
    uint64_t step = device_kind() == REDOP_DEVICE_CUDA ? 5 : 1;
    for (uint64_t round = 4 % step; round < 12; round += step) {
        uint64_t seed = round;
        bool wide = round % 2;
        redop_field fields[REDOP_MAX_FIELDS];
        size_t field_count = round < 10 ? round + 1 : REDOP_MAX_FIELDS, size = 0;
        for (size_t i = 0; i < field_count; i++) {
            static const redop_rule rules[] = {REDOP_SUM, REDOP_MIN, REDOP_MAX, REDOP_SUM};
            size_t choice = harness_random(&seed) % 4, length = round < 10 ? 1 + i % 3 : 1;
            redop_type real = wide ? REDOP_TYPE_DOUBLE : REDOP_TYPE_FLOAT;
            redop_type integer = wide ? REDOP_TYPE_INT64 : REDOP_TYPE_UINT32;
            fields[i] = (redop_field){size, choice == 3 ? integer : real, length, rules[choice]};
            size += length * sizes[real];
        }
        expect_record(fields, field_count, size, round < 10 ? 263 : 9, seed);
    }
}

/* Long enough for MPI's ring and segmented algorithms. */
TEST(record_that_starts_and_ends_with_padding)
{
    const redop_field fields[] = {{16, REDOP_TYPE_DOUBLE, 1, REDOP_SUM},
                                  {28, REDOP_TYPE_INT32, 1, REDOP_MAX}};
    for (size_t count = 1; count < 20000; count = 11 * count + 1)
        expect_record(fields, 2, 40, count, count);
}

TEST(record_that_starts_with_padding_scatters)
{
    enum { SHARE = 3, MOST_RANKS = 8, WORDS = 3 };
    if (world_size > 1 && mpi_is_intels())
        harness_skip("Intel MPI scatters a datatype that starts with a hole wrongly");
    redop_op *op;
    EXPECT_OK(redop_create_record(&(redop_field){4, REDOP_TYPE_INT32, 1, REDOP_SUM}, 1,
                                  sizeof(int32_t[WORDS]), &op));
    int32_t send[MOST_RANKS * SHARE][WORDS] = {0}, recv[SHARE][WORDS] = {0};
    for (int i = 0; i < MOST_RANKS * SHARE; i++)
        send[i][1] = i + 1;
    MPI_Reduce_scatter_block(send, recv, SHARE, redop_mpi_type(op), redop_mpi_op(op),
                             MPI_COMM_WORLD);
    for (int i = 0; i < SHARE; i++)
        ck_assert_int_eq(recv[i][1], (world_rank * SHARE + i + 1) * world_size);
    redop_free(&op);
}

TEST(record_leaves_padding_alone)
{
    const redop_field field = {1, REDOP_TYPE_UINT8, 2, REDOP_SUM};
    redop_op *op;
    EXPECT_OK(redop_create_record(&field, 1, 4, &op));
    move_to_device(op);
    unsigned char in[] = {1, 2, 3, 4, 5, 6, 7, 8}, inout[] = {10, 20, 30, 40, 50, 60, 70, 80};
    MPI_Reduce_local(in, inout, 2, redop_mpi_type(op), redop_mpi_op(op));
    ck_assert_mem_eq(inout, ((unsigned char[]){10, 22, 33, 40, 50, 66, 77, 80}), sizeof inout);
    redop_free(&op);
}

TEST(record_refuses_bad_fields)
{
    static const struct {
        redop_field field;
        const char *words;
    } cases[] = {
        {{8, 0, 1, REDOP_SUM}, "fields[1].type is 0"},
        {{8, 15, 1, REDOP_SUM}, "fields[1].type is 15"},
        {{8, REDOP_TYPE_ACCUMULATOR, 1, REDOP_MAX}, "an accumulator takes only REDOP_SUM"},
        {{8, REDOP_TYPE_INDEXED_FLOAT, 1, REDOP_SUM}, "an indexed value takes only REDOP_MIN"},
        {{8, REDOP_TYPE_DOT_ACCUMULATOR, 1, REDOP_SUM}, "fields[1] ends outside"},
        {{8, REDOP_TYPE_INT8, 1, 0}, "fields[1].rule is 0"},
        {{8, REDOP_TYPE_INT8, 1, 9}, "fields[1].rule is 9"},
        {{8, REDOP_TYPE_FLOAT, 1, REDOP_LOGICAL_AND}, "fields[1].rule is an AND or an OR"},
        {{8, REDOP_TYPE_INT8, 0, REDOP_SUM}, "fields[1].count is 0"},
        {{9, REDOP_TYPE_INT64, 1, REDOP_SUM}, "fields[1] ends outside"},
        {{SIZE_MAX, REDOP_TYPE_INT16, 1, REDOP_SUM}, "fields[1] ends outside"},
        {{8, REDOP_TYPE_INT64, SIZE_MAX / 8 + 2, REDOP_SUM}, "fields[1] ends outside"},
        {{7, REDOP_TYPE_INT16, 1, REDOP_SUM}, "fields[1], in bytes 7 to 8, overlaps fields[0]"},
    };
    redop_field fields[] = {{0, REDOP_TYPE_DOUBLE, 1, REDOP_SUM}, {0}};
    redop_op *op = NULL;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fields[1] = cases[i].field;
        EXPECT_ERROR(redop_create_record(fields, 2, 16, &op), REDOP_ERR_ARG, cases[i].words);
    }
    EXPECT_ERROR(redop_create_record(NULL, 1, 8, &op), REDOP_ERR_ARG, "fields is NULL");
    EXPECT_ERROR(redop_create_record(fields, 0, 8, &op), REDOP_ERR_ARG, "field_count is 0");
    EXPECT_ERROR(redop_create_record(fields, REDOP_MAX_FIELDS + 1, 8, &op), REDOP_ERR_LIMIT,
                 "field_count");
    EXPECT_ERROR(redop_create_record(fields, 1, 0, &op), REDOP_ERR_ARG, "record_size");
    EXPECT_ERROR(redop_create_record(fields, 1, SIZE_MAX, &op), REDOP_ERR_LIMIT, "record_size");
    EXPECT_ERROR(redop_create_record(fields, 1, 8, NULL), REDOP_ERR_ARG, "op is NULL");
    ck_assert_ptr_null(op);
}
