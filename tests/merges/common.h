/* What the tests of merge ops share. */
#ifndef MERGES_COMMON_H
#define MERGES_COMMON_H

#include "trial.h"

#include <redop/merges.h>
#include <stdlib.h>

/* Settings for comm_with that reach every kind of level, ending with NULL. */
extern const char *const merge_paths[];

/* Also checks its operands' alignment. */
redop_merge_fn concatenate;

/* redop_allreducev if root is negative. */
int merge_call(const void *send, size_t size, redop_op *op, int root, MPI_Comm comm, void **result,
               size_t *result_size);

/* The call succeeds, and the ranks that get a result get these bytes. */
void expect_merged(const void *send, size_t size, redop_op *op, int root, MPI_Comm comm,
                   const void *expected, size_t expected_size);

/* The ids 0, step, 2 step and so on, from malloc. */
int64_t *multiples_of(int64_t step, size_t count);

#endif
