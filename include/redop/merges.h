/* Ready-made merge ops, for redop_reducev and redop_allreducev, and quantiles. Errors and threads
 * are as in redop.h. End an op with redop_free.
 *
 * Their values are arrays in strictly ascending order of id or index. An input that is not sorted,
 * or that repeats a key, gives REDOP_ERR_ARG. */
#ifndef REDOP_MERGES_H
#define REDOP_MERGES_H

#include "ops.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Sets of ids, of REDOP_TYPE_INT64 or REDOP_TYPE_UINT64. */
REDOP_API int redop_create_union(redop_type id_type, redop_op **op);
REDOP_API int redop_create_intersection(redop_type id_type, redop_op **op);

typedef struct redop_sparse_double {
    int64_t index;
    double value;
} redop_sparse_double;

/* A histogram's bin and count. Sums wrap around. */
typedef struct redop_sparse_int64 {
    int64_t index;
    int64_t value;
} redop_sparse_int64;

/* value_type is REDOP_TYPE_DOUBLE or REDOP_TYPE_INT64. The result has every index that any rank
 * has, even where the sum is zero. */
REDOP_API int redop_create_sparse_sum(redop_type value_type, redop_op **op);

/* Collective. Of all ranks' n values in ascending order, quantiles[i] is the one at position
 * floor(fractions[i] * (n - 1)), give or take relative_error times its magnitude. The answers do
 * not depend on the number of ranks, the split or the order.
 *
 * Fractions are from 0 to 1, and each rank may ask for its own. relative_error is from 0, which is
 * exact, to below 1; it and policy are the same on every rank. The least and greatest values, zeros
 * and infinities are exact, and -0 is below +0. A NaN among the values makes every answer NaN, or
 * is left out, as policy says. With no values the answers are NaN. If one rank's arguments are
 * refused, all get an error. */
REDOP_API REDOP_MUST_CHECK int redop_quantiles(const double *values, size_t count,
                                               const double *fractions, size_t fraction_count,
                                               double relative_error, redop_nan_policy policy,
                                               double *quantiles, MPI_Comm comm);

#ifdef __cplusplus
}
#endif

#endif
