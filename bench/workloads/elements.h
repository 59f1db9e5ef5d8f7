/* The elements that the benchmark reduces, and the ops for which it has a loop and a kernel. */
#ifndef BENCH_ELEMENTS_H
#define BENCH_ELEMENTS_H

#include <stdint.h>

typedef struct {
    double value;
    int index;
} located;

typedef struct {
    uint32_t a, b, c, d;
} matrix;

typedef struct {
    double sum, min, max;
} record;

#define CAP 1000.0F

/* X(name, C type, a combined with b). Integer sums wrap, so that repeated calls stay defined. */
#define SCALAR_OPS(X)                                                                              \
    X(sum_float64, double, a + b)                                                                  \
    X(sum_float32, float, a + b)                                                                   \
    X(sum_int64, int64_t, (int64_t)((uint64_t)a + (uint64_t)b))                                    \
    X(sum_int32, int32_t, (int32_t)((uint32_t)a + (uint32_t)b))                                    \
    X(min_float64, double, a < b ? a : b)                                                          \
    X(min_float32, float, a < b ? a : b)                                                           \
    X(min_int64, int64_t, a < b ? a : b)                                                           \
    X(min_int32, int32_t, a < b ? a : b)                                                           \
    X(max_float64, double, a > b ? a : b)                                                          \
    X(max_float32, float, a > b ? a : b)                                                           \
    X(max_int64, int64_t, a > b ? a : b)                                                           \
    X(max_int32, int32_t, a > b ? a : b)

#endif
