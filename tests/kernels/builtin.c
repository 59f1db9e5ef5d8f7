/* Wrapped built-in ops, against arithmetic done here one value at a time in wider types. */
#include "harness.h"

#include <complex.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
typedef __float128 quad;
#endif

enum kind { SIGNED, UNSIGNED, REAL, QUAD, TRUTH };
enum { SUM, PROD, MAX, MIN, BAND, BOR, BXOR, LAND, LOR, LXOR, MAXLOC, MINLOC, OPS };
enum { NUMERIC = 0x3, ORDERED = 0xf, BITS = 0x70, LOGIC = 0x380, PAIR = 0xc00 };
enum { C_INTEGER = ORDERED | BITS | LOGIC, INTEGER = ORDERED | BITS };
enum { HOLE = 0x5a, MOST = 1100 };

/* A complex number and a pair have a second part, which is of the same kind unless it is an int. */
struct type {
    MPI_Datatype handle;
    int ops;
    enum kind kind;
    size_t int_offset;
};

struct part {
    enum kind kind;
    size_t offset, size;
};

struct element {
    size_t extent, parts;
    struct part part[2];
};

static bool is_real(struct part part)
{
    return part.kind == REAL || part.kind == QUAD;
}

static __int128 load_integer(const char *element, struct part part)
{
    __int128 value = part.kind == SIGNED && element[part.offset + part.size - 1] & 0x80 ? -1 : 0;
    memcpy(&value, element + part.offset, part.size);
    return value;
}

union real {
    float single;
    double twice;
    long double extended;
    quad fourfold;
};

/* Real values are small integers, so that every bracketing is exact. */
static __int128 load(const char *element, struct part part)
{
    if (!is_real(part))
        return load_integer(element, part);
    union real real = {0};
    memcpy(&real, element + part.offset, part.size);
    quad value = part.kind == QUAD ? real.fourfold
                 : part.size == 4  ? real.single
                 : part.size == 8  ? real.twice
                                   : real.extended;
    EXPECT(value == (long)value, "a real result is not whole");
    return (long)value;
}

static void store(char *element, struct part part, __int128 value)
{
    union real real = {.fourfold = (quad)(long)value};
    if (part.kind == REAL && part.size == 4)
        real.single = (float)(long)value;
    else if (part.kind == REAL && part.size == 8)
        real.twice = (double)(long)value;
    else if (part.kind == REAL)
        real.extended = (long double)(long)value;
    memcpy(element + part.offset, is_real(part) ? (void *)&real : (void *)&value, part.size);
}

static struct element element_of(struct type type)
{
    MPI_Aint lower_bound, extent;
    int size;
    MPI_Type_get_extent(type.handle, &lower_bound, &extent);
    MPI_Type_size(type.handle, &size);
    size_t parts = type.ops == PAIR || type.ops == NUMERIC ? 2 : 1, each = (size_t)size / parts;
    struct element element = {extent, parts, {{type.kind, 0, each}, {type.kind, each, each}}};
    if (type.int_offset) {
        element.part[0].size = (size_t)size - sizeof(int);
        element.part[1] = (struct part){SIGNED, type.int_offset, sizeof(int)};
    }
    return element;
}

static void fill(char *values, size_t count, const struct element *e, uint64_t seed)
{
    memset(values, HOLE, count * e->extent);
    for (size_t i = 0; i < count * e->parts; i++) {
        struct part part = e->part[i % e->parts];
        __uint128_t bits = (__uint128_t)harness_random(&seed) << 64;
        bits |= harness_random(&seed);
        __int128 value = part.kind == TRUTH               ? (int)(bits & 1)
                         : is_real(part) || e->parts == 2 ? (int)(bits % 7) - 3
                         : bits % 5 < 2                   ? -(int)(bits % 5)
                                                          : (__int128)bits;
        store(values + i / e->parts * e->extent, part, value);
    }
}

static __int128 combine_one(int op, __int128 a, __int128 b)
{
    const __int128 results[] = {(__int128)((__uint128_t)a + (__uint128_t)b),
                                (__int128)((__uint128_t)a * (__uint128_t)b),
                                a < b ? b : a,
                                a < b ? a : b,
                                a & b,
                                a | b,
                                a ^ b,
                                a && b,
                                a || b,
                                !a != !b};
    return results[op];
}

static void combine(int op, const char *in, char *inout, size_t count, const struct element *e)
{
    for (; count-- > 0; in += e->extent, inout += e->extent) {
        __int128 a = load(in, e->part[0]), b = load(inout, e->part[0]);
        if (e->parts == 1) {
            store(inout, e->part[0], combine_one(op, a, b));
            continue;
        }
        __int128 i = load(in, e->part[1]), j = load(inout, e->part[1]), first, second;
        if (op == SUM || op == PROD) {
            first = op == SUM ? a + b : a * b - i * j;
            second = op == SUM ? i + j : a * j + i * b;
        } else {
            first = combine_one(op == MAXLOC ? MAX : MIN, a, b);
            second = a == b ? combine_one(MIN, i, j) : first == a ? i : j;
        }
        store(inout, e->part[0], first);
        store(inout, e->part[1], second);
    }
}

static void expect_equal(const char *got, const char *wanted, size_t count, const struct element *e,
                         const char *what)
{
    for (size_t i = 0; i < count; i++, got += e->extent, wanted += e->extent) {
        size_t end = 0;
        for (const struct part *part = e->part; part < e->part + e->parts; part++) {
            EXPECT(load(got, *part) == load(wanted, *part), "%s: element %zu of %zu", what, i,
                   count);
            for (; end < part->offset; end++)
                EXPECT(got[end] == HOLE, "%s: a hole changed", what);
            end += part->size;
        }
        for (; end < e->extent; end++)
            EXPECT(got[end] == HOLE, "%s: padding changed", what);
    }
}

static void try_op(redop_op *op, int which, struct type type, size_t count, size_t shift)
{
    static _Alignas(64) char buffers[3][MOST * 32 + 1];
    char *in = buffers[0] + shift, *got = buffers[1] + shift, *wanted = buffers[2];
    char name[MPI_MAX_OBJECT_NAME], what[MPI_MAX_OBJECT_NAME + 32];
    MPI_Type_get_name(type.handle, name, &(int){0});
    snprintf(what, sizeof what, "op %d on %s", which, name);
    struct element e = element_of(type);

    fill(in, count, &e, 100);
    fill(got, count, &e, 101);
    fill(wanted, count, &e, 101);
    EXPECT_OK(redop_reduce_local(in, got, (MPI_Count)count, type.handle, op));
    combine(which, in, wanted, count, &e);
    expect_equal(got, wanted, count, &e, what);

    fill(wanted, count, &e, 0);
    for (int rank = 1; rank < world_size; rank++) {
        fill(in, count, &e, (uint64_t)rank);
        combine(which, in, wanted, count, &e);
    }
    fill(in, count, &e, (uint64_t)world_rank);
    EXPECT_OK(redop_allreduce(in, got, (MPI_Count)count, type.handle, op, MPI_COMM_WORLD));
    expect_equal(got, wanted, count, &e, what);
}

/* An optional datatype that the MPI lacks may be null or empty. */
static bool is_offered(MPI_Datatype type)
{
    int size = 0;
    /* The standard ABI has a handle for every datatype, and Intel MPI refuses some. */
    MPI_Comm_set_errhandler(MPI_COMM_SELF, errors_return());
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, errors_return());
    if (type != MPI_DATATYPE_NULL)
        MPI_Type_size(type, &size);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    return size > 0;
}

TEST(every_op_on_every_standard_datatype)
{
    MPI_Datatype kinds[3];
    MPI_Type_create_f90_integer(4, &kinds[0]);
    MPI_Type_create_f90_real(12, MPI_UNDEFINED, &kinds[1]);
    MPI_Type_create_f90_complex(5, MPI_UNDEFINED, &kinds[2]);
    const struct type types[] = {
        {MPI_SIGNED_CHAR, C_INTEGER, SIGNED, 0},
        {MPI_SHORT, C_INTEGER, SIGNED, 0},
        {MPI_INT, C_INTEGER, SIGNED, 0},
        {MPI_LONG, C_INTEGER, SIGNED, 0},
        {MPI_LONG_LONG, C_INTEGER, SIGNED, 0},
        {MPI_INT8_T, C_INTEGER, SIGNED, 0},
        {MPI_INT16_T, C_INTEGER, SIGNED, 0},
        {MPI_INT32_T, C_INTEGER, SIGNED, 0},
        {MPI_INT64_T, C_INTEGER, SIGNED, 0},
        {MPI_UNSIGNED_CHAR, C_INTEGER, UNSIGNED, 0},
        {MPI_UNSIGNED_SHORT, C_INTEGER, UNSIGNED, 0},
        {MPI_UNSIGNED, C_INTEGER, UNSIGNED, 0},
        {MPI_UNSIGNED_LONG, C_INTEGER, UNSIGNED, 0},
        {MPI_UNSIGNED_LONG_LONG, C_INTEGER, UNSIGNED, 0},
        {MPI_UINT8_T, C_INTEGER, UNSIGNED, 0},
        {MPI_UINT16_T, C_INTEGER, UNSIGNED, 0},
        {MPI_UINT32_T, C_INTEGER, UNSIGNED, 0},
        {MPI_UINT64_T, C_INTEGER, UNSIGNED, 0},
        {MPI_CHAR, C_INTEGER, CHAR_MIN < 0 ? SIGNED : UNSIGNED, 0},
        {MPI_AINT, INTEGER, SIGNED, 0},
        {MPI_OFFSET, INTEGER, SIGNED, 0},
        {MPI_COUNT, INTEGER, SIGNED, 0},
        {MPI_INTEGER, INTEGER, SIGNED, 0},
        {MPI_INTEGER1, INTEGER, SIGNED, 0},
        {MPI_INTEGER2, INTEGER, SIGNED, 0},
        {MPI_INTEGER4, INTEGER, SIGNED, 0},
        {MPI_INTEGER8, INTEGER, SIGNED, 0},
        {kinds[0], INTEGER, SIGNED, 0},
        {MPI_BYTE, BITS, UNSIGNED, 0},
        {MPI_FLOAT, ORDERED, REAL, 0},
        {MPI_DOUBLE, ORDERED, REAL, 0},
        {MPI_LONG_DOUBLE, ORDERED, REAL, 0},
        {MPI_REAL, ORDERED, REAL, 0},
        {MPI_DOUBLE_PRECISION, ORDERED, REAL, 0},
        {MPI_REAL4, ORDERED, REAL, 0},
        {MPI_REAL8, ORDERED, REAL, 0},
        {kinds[1], ORDERED, REAL, 0},
        {MPI_C_FLOAT_COMPLEX, NUMERIC, REAL, 0},
        {MPI_C_DOUBLE_COMPLEX, NUMERIC, REAL, 0},
        {MPI_C_LONG_DOUBLE_COMPLEX, NUMERIC, REAL, 0},
        {MPI_CXX_FLOAT_COMPLEX, NUMERIC, REAL, 0},
        {MPI_CXX_DOUBLE_COMPLEX, NUMERIC, REAL, 0},
        {MPI_CXX_LONG_DOUBLE_COMPLEX, NUMERIC, REAL, 0},
        {MPI_COMPLEX, NUMERIC, REAL, 0},
        {MPI_DOUBLE_COMPLEX, NUMERIC, REAL, 0},
        {MPI_COMPLEX8, NUMERIC, REAL, 0},
        {MPI_COMPLEX16, NUMERIC, REAL, 0},
        {kinds[2], NUMERIC, REAL, 0},
        {MPI_C_BOOL, LOGIC, TRUTH, 0},
        {MPI_CXX_BOOL, LOGIC, TRUTH, 0},
        {MPI_LOGICAL, LOGIC, TRUTH, 0},
        {MPI_FLOAT_INT, PAIR, REAL, sizeof(float)},
        {MPI_DOUBLE_INT, PAIR, REAL, sizeof(double)},
        {MPI_LONG_DOUBLE_INT, PAIR, REAL, sizeof(long double)},
        {MPI_SHORT_INT, PAIR, SIGNED, sizeof(int)},
        {MPI_LONG_INT, PAIR, SIGNED, sizeof(long)},
        {MPI_2INT, PAIR, SIGNED, 0},
        {MPI_2INTEGER, PAIR, SIGNED, 0},
        {MPI_2REAL, PAIR, REAL, 0},
        {MPI_2DOUBLE_PRECISION, PAIR, REAL, 0},
#ifdef MPI_INTEGER16
        {MPI_INTEGER16, INTEGER, SIGNED, 0},
#endif
#ifdef MPI_REAL16
        {MPI_REAL16, ORDERED, QUAD, 0},
#endif
#ifdef MPI_COMPLEX32
        {MPI_COMPLEX32, NUMERIC, QUAD, 0},
#endif
#ifdef MPI_LOGICAL1
        {MPI_LOGICAL1, LOGIC, TRUTH, 0},
#endif
#ifdef MPI_LOGICAL8
        {MPI_LOGICAL8, LOGIC, TRUTH, 0},
#endif
    };
    const MPI_Op handles[OPS] = {MPI_SUM,  MPI_PROD, MPI_MAX, MPI_MIN,  MPI_BAND,   MPI_BOR,
                                 MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_MAXLOC, MPI_MINLOC};
    for (int which = 0; which < OPS; which++) {
        redop_op *op;
        EXPECT_OK(redop_wrap(handles[which], &op));
        for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
            if (!is_offered(types[t].handle) || !(types[t].ops >> which & 1))
                continue;
            try_op(op, which, types[t], 1, 0);
            try_op(op, which, types[t], 67, 1);
            try_op(op, which, types[t], MOST - t, 0);
        }
        EXPECT_OK(redop_free(&op));
    }
}

TEST(a_complex_product_keeps_its_infinity)
{
    const double in[] = {INFINITY, INFINITY};
    double complex inout = 1;
    redop_op *op;
    EXPECT_OK(redop_wrap(MPI_PROD, &op));
    EXPECT_OK(redop_reduce_local(in, &inout, 1, MPI_C_DOUBLE_COMPLEX, op));
    ck_assert(isinf(creal(inout)) && isinf(cimag(inout)));
    EXPECT_OK(redop_free(&op));
}

TEST(a_logical_keeps_its_compilers_true)
{
    int32_t in[] = {-1, -1, 0}, inout[] = {-1, 0, -1};
    redop_op *op;
    EXPECT_OK(redop_wrap(MPI_LXOR, &op));
    EXPECT_OK(redop_reduce_local(in, inout, 3, MPI_LOGICAL, op));
    ck_assert(inout[0] == 0 && inout[1] == -1 && inout[2] == -1);
    EXPECT_OK(redop_free(&op));
}
