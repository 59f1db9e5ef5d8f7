/* A build of redop. The linked one is called through such a table too, so that calls to either
 * cost the same. */
#ifndef BENCH_LIBRARY_H
#define BENCH_LIBRARY_H

#include <redop.h>
#include <redop/ops.h>
#include <stdbool.h>

/* clang-format off */
#define LIBRARY_FUNCTIONS(X)                                                                       \
    X(version) X(last_error) X(alloc) X(dealloc)                                                   \
    X(create) X(create_kernel) X(create_record) X(create_bfloat16_sum) X(mpi_op) X(free)           \
    X(reduce) X(allreduce) X(reduce_scatter_block) X(reduce_local)                                 \
    X(reduce_scatter) X(scan) X(exscan)                                                            \
    X(ireduce) X(iallreduce) X(reduce_init) X(allreduce_init) X(start) X(wait) X(request_free)
/* clang-format on */

typedef struct {
#define DECLARE_FUNCTION(name) __typeof__(redop_##name) *name;
    LIBRARY_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
} library;

extern const library linked_library;

/* The one that --other-build names. A function that it lacks is NULL. */
extern library other_library;

/* It stays loaded, since MPI_Finalize calls into it. */
bool load_other_library(const char *path);

/* name is without its "redop_". */
bool has_function(const library *redop, const char *name);

/* True for REDOP_SUCCESS. Otherwise it keeps that build's message. */
bool succeeded_in(const library *redop, int status);

#endif
