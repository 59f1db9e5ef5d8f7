#include "functions.h"
#include "elements.h"
#include "support/tuning.h"
#include "support/util.h"

#ifdef UNTUNED
#define LOOP_ATTRIBUTES
#define FIND_FUNCTION find_untuned_function
#else
#define LOOP_ATTRIBUTES FOR_EACH_ISA
#define FIND_FUNCTION find_tuned_function
#endif

/* The plain function and the closure share one loop, so they differ only in how they are called. */
#define DEFINE_FUNCTIONS(name, type, combined)                                                     \
    LOOP_ATTRIBUTES static void name##_loop(const type *restrict in, type *restrict inout,         \
                                            size_t count)                                          \
    {                                                                                              \
        for (size_t i = 0; i < count; i++) {                                                       \
            type a = in[i], b = inout[i];                                                          \
            inout[i] = combined;                                                                   \
        }                                                                                          \
    }                                                                                              \
    static void name##_plain(void *in, void *inout, int *count, MPI_Datatype *datatype)            \
    {                                                                                              \
        (void)datatype;                                                                            \
        name##_loop(in, inout, (size_t)*count);                                                    \
    }                                                                                              \
    static int name##_closure(const void *in, void *inout, size_t count, MPI_Datatype datatype,    \
                              void *data)                                                          \
    {                                                                                              \
        (void)datatype;                                                                            \
        (void)data;                                                                                \
        name##_loop(in, inout, count);                                                             \
        return 0;                                                                                  \
    }

static inline matrix multiply(matrix x, matrix y)
{
    return (matrix){x.a * y.a + x.b * y.c, x.a * y.b + x.b * y.d, x.c * y.a + x.d * y.c,
                    x.c * y.b + x.d * y.d};
}

static inline record merge(record a, record b)
{
    return (record){a.sum + b.sum, a.min < b.min ? a.min : b.min, a.max > b.max ? a.max : b.max};
}

/* Widens, adds, and rounds to the nearest, ties to even. */
static inline uint16_t add_bfloat16(uint16_t a, uint16_t b)
{
    union {
        uint32_t bits;
        float value;
    } x = {(uint32_t)a << 16}, y = {(uint32_t)b << 16};
    x.value += y.value;
    if (x.value != x.value)
        return 0x7fc0;
    return (uint16_t)((x.bits + 0x7fff + (x.bits >> 16 & 1)) >> 16);
}

#define ALL_OPS(X)                                                                                 \
    SCALAR_OPS(X)                                                                                  \
    X(capped_float32, float, a + b < CAP ? a + b : CAP)                                            \
    X(maxloc_float64_int, located,                                                                 \
      a.value > b.value || (a.value == b.value && a.index < b.index) ? a : b)                      \
    X(matmul_uint32, matrix, multiply(a, b))                                                       \
    X(record_float64, record, merge(a, b))                                                         \
    X(sum_bfloat16, uint16_t, add_bfloat16(a, b))

ALL_OPS(DEFINE_FUNCTIONS)

const user_function *FIND_FUNCTION(const char *name)
{
#define ROW(name, type, combined) {#name, name##_plain, name##_closure},
    static const user_function functions[] = {ALL_OPS(ROW)};
    for (size_t i = 0; i < LENGTH(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}
