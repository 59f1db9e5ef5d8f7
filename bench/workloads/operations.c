#include "operations.h"
#include "elements.h"
#include "support/failure.h"
#include "support/util.h"

#include <redop/merges.h>

/* Whole numbers, small enough that the sum over all ranks is exact with this many bits. */
static uint64_t exact_term(uint64_t random, int bits)
{
    uint64_t most = ((uint64_t)1 << bits) / (uint64_t)world_size;
    return most ? random % (most + 1) : 0;
}

#define DEFINE_GENERATOR(name, type, bits)                                                         \
    static void generate_##name(void *element, uint64_t random, int rank)                          \
    {                                                                                              \
        (void)rank;                                                                                \
        *(type *)element = (type)exact_term(random, bits);                                         \
    }

DEFINE_GENERATOR(float64, double, 52)
DEFINE_GENERATOR(float32, float, 24)
DEFINE_GENERATOR(int64, int64_t, 62)
DEFINE_GENERATOR(int32, int32_t, 30)

/* About half of the sums reach the cap. */
static void generate_capped(void *element, uint64_t random, int rank)
{
    (void)rank;
    *(float *)element = (float)exact_term(random, 24) / 8192;
}

/* Eight bits hold little, so beyond 16 ranks at most 16 of them add anything. */
static void generate_bfloat16(void *element, uint64_t random, int rank)
{
    int adding = world_size < 16 ? world_size : 16;
    bool adds = rank % ((world_size + 15) / 16) == 0;
    float value = adds ? (float)(random % (256 / adding + 1)) : 0;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    *(uint16_t *)element = (uint16_t)(bits >> 16);
}

static void generate_located(void *element, uint64_t random, int rank)
{
    located *pair = element;
    pair->value = (double)(random % 1000);
    pair->index = rank;
}

/* An odd determinant keeps a long product from becoming zero. */
static void generate_matrix(void *element, uint64_t random, int rank)
{
    (void)rank;
    uint64_t more = scramble(random);
    *(matrix *)element = (matrix){(uint32_t)random | 1, (uint32_t)(random >> 32) << 1,
                                  (uint32_t)more, (uint32_t)(more >> 32) | 1};
}

static void generate_record(void *element, uint64_t random, int rank)
{
    for (int field = 0; field < MAX_FIELDS; field++)
        generate_float64((double *)element + field, scramble(random + field), rank);
}

static int create_bfloat16_sum(const library *redop, redop_op **op)
{
    return redop->create_bfloat16_sum(op);
}

static int create_record(const library *redop, redop_op **op)
{
    static const redop_field fields[] = {
        {offsetof(record, sum), REDOP_TYPE_DOUBLE, 1, REDOP_SUM},
        {offsetof(record, min), REDOP_TYPE_DOUBLE, 1, REDOP_MIN},
        {offsetof(record, max), REDOP_TYPE_DOUBLE, 1, REDOP_MAX},
    };
    return redop->create_record(fields, LENGTH(fields), sizeof(record), op);
}

static const float cap = CAP;

#define SCALAR(op_, type_, c_type, datatype, builtin_, builtin_name_)                              \
    {                                                                                              \
        .op = #op_, .type = #type_, .name = #op_ "_" #type_, .size = sizeof(c_type),               \
        .basic = datatype, .generate = generate_##type_, .builtin = builtin_,                      \
        .builtin_name = builtin_name_                                                              \
    }
#define ON_EACH_TYPE(op, builtin)                                                                  \
    SCALAR(op, float64, double, MPI_DOUBLE, builtin, #builtin),                                    \
        SCALAR(op, float32, float, MPI_FLOAT, builtin, #builtin),                                  \
        SCALAR(op, int64, int64_t, MPI_INT64_T, builtin, #builtin),                                \
        SCALAR(op, int32, int32_t, MPI_INT32_T, builtin, #builtin)

/* An op's rows stand together, its default type first. */
/* clang-format off */
static const operation operations[] = {
    ON_EACH_TYPE(sum, MPI_SUM),
    {.op = "sum", .type = "bfloat16", .name = "sum_bfloat16", .size = 2, .basic = MPI_UINT16_T,
     .generate = generate_bfloat16, .create_ready_made = create_bfloat16_sum},
    ON_EACH_TYPE(min, MPI_MIN),
    ON_EACH_TYPE(max, MPI_MAX),
    {.op = "capped", .type = "float32", .name = "capped_float32", .size = sizeof(float),
     .basic = MPI_FLOAT, .generate = generate_capped, .state = &cap},
    {.op = "maxloc", .type = "float64-int", .name = "maxloc_float64_int", .size = sizeof(located),
     .padding = sizeof(located) - sizeof(double) - sizeof(int), .basic = MPI_DOUBLE_INT,
     .generate = generate_located, .builtin = MPI_MAXLOC, .builtin_name = "MPI_MAXLOC"},
    {.op = "matmul", .type = "uint32", .name = "matmul_uint32", .size = sizeof(matrix),
     .basic = MPI_UINT32_T, .basics = 4, .generate = generate_matrix, .ordered = true},
    {.op = "record", .type = "float64", .name = "record_float64", .size = sizeof(record),
     .basic = MPI_DOUBLE, .basics = MAX_FIELDS, .generate = generate_record,
     .field_ops = {"sum", "min", "max"}, .create_ready_made = create_record},
    {.op = "exact-sum", .type = "float64", .size = sizeof(double), .binades = 40},
    /* All but the top binades, where an inexact sum would overflow and could not be checked. */
    {.op = "exact-sum-wide", .type = "float64", .size = sizeof(double), .binades = 2020},
    {.op = "exact-dot", .type = "float64", .size = 2 * sizeof(double), .binades = 40, .dot = true},
    {.op = "exact-dot-wide", .type = "float64", .size = 2 * sizeof(double), .binades = 980,
     .dot = true},
    {.op = "union", .type = "int64", .size = sizeof(int64_t), .sorted = true},
    {.op = "sparse-sum", .type = "float64", .size = sizeof(redop_sparse_double), .sorted = true},
};
/* clang-format on */

static bool starts_an_op(size_t row)
{
    return row == 0 || strcmp(operations[row].op, operations[row - 1].op) != 0;
}

const operation *find_operation(const char *op, const char *type)
{
    char ops[256] = "", types[256] = "";
    for (size_t i = 0; i < LENGTH(operations); i++) {
        if (starts_an_op(i))
            add_to_list(ops, sizeof ops, operations[i].op);
        if (strcmp(operations[i].op, op) != 0)
            continue;
        if (!type || strcmp(operations[i].type, type) == 0)
            return &operations[i];
        add_to_list(types, sizeof types, operations[i].type);
    }
    if (types[0])
        fail("--op %s has no --type %s: choose from %s", op, type, types);
    else
        fail("unknown --op %s: choose from %s", op, ops);
    return NULL;
}

void print_operations(void)
{
    for (size_t i = 0; i < LENGTH(operations); i++) {
        if (starts_an_op(i))
            printf("\n  %-16s %s", operations[i].op, operations[i].type);
        else
            printf(", %s", operations[i].type);
    }
    putchar('\n');
}
