/* Ready-made operations. Each redop_create_* function makes an ordinary kernel op that commutes:
 * use it with redop_mpi_type(op) in MPI's collectives or redop's, move it with redop_set_device,
 * and end it with redop_free. Its state is the library's, so redop_set_state is not for these.
 *
 * Errors and threads are as in redop.h. The helpers that take neither an op nor a communicator work
 * on host memory, and are legal on any thread, with or without MPI. They keep no pointer. */
#ifndef REDOP_OPS_H
#define REDOP_OPS_H

#include "../redop.h"
#include "check.h"

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* No enumerator in this file is 0, so one that was left out of an initializer is refused. */
typedef enum redop_type {
    REDOP_TYPE_INT8 = 1,
    REDOP_TYPE_INT16 = 2,
    REDOP_TYPE_INT32 = 3,
    REDOP_TYPE_INT64 = 4,
    REDOP_TYPE_UINT8 = 5, /* also bool */
    REDOP_TYPE_UINT16 = 6,
    REDOP_TYPE_UINT32 = 7,
    REDOP_TYPE_UINT64 = 8,
    REDOP_TYPE_FLOAT = 9,
    REDOP_TYPE_DOUBLE = 10,
    /* For a record's fields only: the structs of these names, below. */
    REDOP_TYPE_ACCUMULATOR = 11,
    REDOP_TYPE_DOT_ACCUMULATOR = 12,
    REDOP_TYPE_INDEXED_FLOAT = 13,
    REDOP_TYPE_INDEXED_DOUBLE = 14
} redop_type;

/* ---- Record: several reductions in one collective, over the program's own struct ---- */

/* Integer sums and products wrap around. A floating-point minimum or maximum propagates NaN, and
 * has -0 below +0. The last four rules take integers only.
 *
 * Accumulators take REDOP_SUM alone. Indexed values take REDOP_MIN and REDOP_MAX, which are argmin
 * and argmax with REDOP_NAN_PROPAGATE. The padding inside a redop_indexed_float is part of its
 * field, and may be overwritten. */
typedef enum redop_rule {
    REDOP_SUM = 1,
    REDOP_PRODUCT = 2,
    REDOP_MIN = 3,
    REDOP_MAX = 4,
    REDOP_LOGICAL_AND = 5,
    REDOP_LOGICAL_OR = 6,
    REDOP_BITWISE_AND = 7,
    REDOP_BITWISE_OR = 8
} redop_rule;

/* count values side by side, offset bytes into the record. They need not be aligned. */
typedef struct redop_field {
    size_t offset;
    redop_type type;
    size_t count;
    redop_rule rule;
} redop_field;

#define REDOP_MAX_FIELDS 128

/* An element is a record of record_size bytes. The fields may come in any order, must not overlap,
 * and are copied. Bytes outside them are left alone: they are not in the op's datatype. On Open
 * MPI, the op is not declared to commute if no field is at offset 0. */
REDOP_API int redop_create_record(const redop_field *fields, size_t field_count, size_t record_size,
                                  redop_op **op);

/* ---- Min, max, argmin and argmax ----
 *
 * type is REDOP_TYPE_FLOAT or REDOP_TYPE_DOUBLE. -0 is below +0, so the result's bits never depend
 * on which rank holds what. */

typedef enum redop_nan_policy {
    REDOP_NAN_PROPAGATE = 1, /* a NaN beats every number */
    REDOP_NAN_IGNORE = 2     /* every number beats a NaN */
} redop_nan_policy;

REDOP_API int redop_create_min(redop_type type, redop_nan_policy policy, redop_op **op);
REDOP_API int redop_create_max(redop_type type, redop_nan_policy policy, redop_op **op);

typedef struct redop_indexed_float {
    float value;
    int64_t index;
} redop_indexed_float;

typedef struct redop_indexed_double {
    double value;
    int64_t index;
} redop_indexed_double;

/* The index of an empty entry, which loses to every other whatever its value. */
#define REDOP_NO_INDEX INT64_MAX

/* An element is a redop_indexed_float or a redop_indexed_double. Between equal values, or two NaNs,
 * the lower index wins. */
REDOP_API int redop_create_argmin(redop_type type, redop_nan_policy policy, redop_op **op);
REDOP_API int redop_create_argmax(redop_type type, redop_nan_policy policy, redop_op **op);

/* ---- Top-k ---- */

typedef enum redop_order { REDOP_LARGEST = 1, REDOP_SMALLEST = 2 } redop_order;

#define REDOP_MAX_K (1 << 20)

/* An element is a list of k redop_indexed_double, best first: numbers, then NaNs, then empty
 * entries. -0 is below +0, and ties go to the lower index. Equal entries are all kept. */
REDOP_API int redop_create_top_k(size_t k, redop_order order, redop_op **op);

/* Builds a rank's list[k] from count values, which may be fewer than k. values[i] has the index
 * first_index + indices[i], or first_index + i if indices is NULL. */
REDOP_API int redop_top_k_select(size_t k, redop_order order, const double *values,
                                 const int64_t *indices, int64_t first_index, size_t count,
                                 redop_indexed_double *list);

/* ---- Moments ---- */

/* Empty if count is 0, so start from all zeros. A NaN among the values makes all but the count NaN.
 * An infinity makes the mean what a sum would be, and the variance NaN. */
typedef struct redop_moments {
    int64_t count;
    double mean;
    double variance; /* of the population: the sample's is count / (count - 1.0) times this */
    double min;
    double max;
    double mean_rest; /* what rounding took from mean; it keeps a small variance accurate */
} redop_moments;

/* An element is a redop_moments. */
REDOP_API int redop_create_moments(redop_op **op);

REDOP_API int redop_moments_add(redop_moments *moments, const double *values, size_t count);

/* ---- 16-bit floating-point sums ----
 *
 * An element is a uint16_t that holds the number's bits. Each addition is rounded to nearest, ties
 * to even, with subnormals, infinities and NaN as in IEEE 754. */

REDOP_API int redop_create_float16_sum(redop_op **op);
REDOP_API int redop_create_bfloat16_sum(redop_op **op);

/* ---- Exact sum ----
 *
 * The true sum, rounded once to nearest, ties to even: the same bits for any number of ranks, split
 * and order, in any rounding or flush-to-zero mode. It is infinite only if the true sum overflows
 * or a value is infinite, and NaN if a value is NaN or both infinities occur. It is -0 if all the
 * values are, and +0 if there are none. */

/* Collective. Every rank gets the sum of all ranks' values, which are in host memory. If one rank
 * passes a bad pointer, all return REDOP_ERR_ARG. */
REDOP_API REDOP_MUST_CHECK int redop_exact_sum(const double *values, size_t count, double *sum,
                                               MPI_Comm comm);

/* A sum that has not been rounded. Start from all zeros; the words are otherwise the library's. */
typedef struct redop_accumulator {
    uint64_t words[35];
} redop_accumulator;

/* An element is a redop_accumulator, so many sums go in one collective. */
REDOP_API int redop_create_exact_sum(redop_op **op);

REDOP_API int redop_accumulator_add(redop_accumulator *accumulator, const double *values,
                                    size_t count);

/* Adds other's sum to accumulator's. They may be the same. */
REDOP_API int redop_accumulator_merge(redop_accumulator *accumulator,
                                      const redop_accumulator *other);

/* REDOP_ERR_LIMIT if the sum ever passed 2^1101, which takes 2^77 of the largest doubles. */
REDOP_API int redop_accumulator_round(const redop_accumulator *accumulator, double *sum);

/* ---- Exact dot product ----
 *
 * The exact sum of the true products x[i] * y[i], even of those that would overflow or underflow a
 * double. A product is NaN if a factor is, or if it is an infinity times 0. It is -0 if a factor is
 * 0 and the signs differ. A result that is not 0 but rounds to it keeps its sign. x and y may
 * overlap. */

/* Collective, as redop_exact_sum is. */
REDOP_API REDOP_MUST_CHECK int redop_exact_dot(const double *x, const double *y, size_t count,
                                               double *dot, MPI_Comm comm);

/* A dot product that has not been rounded. Start from all zeros; the words are otherwise the
 * library's. To reduce these, make them a field of a record. */
typedef struct redop_dot_accumulator {
    uint64_t words[68];
} redop_dot_accumulator;

REDOP_API int redop_dot_accumulator_add(redop_dot_accumulator *accumulator, const double *x,
                                        const double *y, size_t count);

/* Adds other's sum to accumulator's. They may be the same. */
REDOP_API int redop_dot_accumulator_merge(redop_dot_accumulator *accumulator,
                                          const redop_dot_accumulator *other);

/* REDOP_ERR_LIMIT if the sum ever passed 2^2139, which takes 2^91 of the largest products. */
REDOP_API int redop_dot_accumulator_round(const redop_dot_accumulator *accumulator, double *dot);

#ifdef __cplusplus
}
#endif

#endif
