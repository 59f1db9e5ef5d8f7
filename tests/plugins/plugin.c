/* A plugin in C or C++, which the build compiles and links in many ways, sound and broken. */
#include "plugin.h"

#include <redop/kernel.h>
#include <stdlib.h>

#ifndef BUILD
#define BUILD 1
#endif

#ifdef _OPENMP
#include <omp.h>
#define OFFLOADED (!omp_is_initial_device())
#else
#define OFFLOADED 0
#endif

#ifdef __cplusplus
namespace outer
{
namespace
{
#endif

#ifdef UNRESOLVED
long defined_nowhere(long value);
#define ADJUSTED(value) defined_nowhere(value)
#else
#define ADJUSTED(value) (value)
#endif

REDOP_KERNEL(
    marking, typedef marked marking_elem; typedef void marking_state;

    static inline marked marking_combine(marked a, marked b, const marking_state *s) {
        marked sum = {ADJUSTED(a.value + b.value), BUILD, OFFLOADED};
        return sum;
    })

static redop_op *kept[2];

static void require(int status)
{
    if (status)
        abort();
}

static int reduce(int kind, int index, long (*value_at)(int i), marked *result)
{
    redop_op *op;
    require(redop_create_kernel(&marking, NULL, REDOP_COMMUTES, &op));
    int status = redop_set_device(op, (redop_device)kind, index);
    marked values[LENGTH];
    for (int i = 0; i < LENGTH; i++) {
        values[i].value = value_at(i);
        values[i].build = values[i].offloaded = -1;
    }
    MPI_Allreduce(values, result, LENGTH, redop_mpi_type(op), redop_mpi_op(op), MPI_COMM_WORLD);
    require(redop_free(&op));
    return status;
}

static int add(const void *in, void *inout, size_t count, MPI_Datatype type, void *ends)
{
    (void)type;
    (void)ends;
    for (size_t i = 0; i < count; i++)
        ((long *)inout)[i] += ((const long *)in)[i];
    return 0;
}

static void count_end(void *ends)
{
    ++*(int *)ends;
}

static MPI_Op make_closure(int *ends)
{
    require(redop_create(add, ends, count_end, REDOP_COMMUTES, &kept[0]));
    return redop_mpi_op(kept[0]);
}

static MPI_Op make_kernel(int kind, int threads)
{
    require(redop_create_kernel(&marking, NULL, REDOP_COMMUTES, &kept[1]));
    require(redop_set_device(kept[1], (redop_device)kind, 0));
    require(redop_set_threads(kept[1], threads));
    return redop_mpi_op(kept[1]);
}

static void free_ops(void)
{
    require(redop_free(&kept[0]));
    require(redop_free(&kept[1]));
}

#ifdef __cplusplus
} // namespace
extern "C" const plugin plugin_table;
#endif

const plugin plugin_table = {reduce, redop_last_error, make_closure, make_kernel, free_ops};

#ifdef __cplusplus
} // namespace outer
#endif
