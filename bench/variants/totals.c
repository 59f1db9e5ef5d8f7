#include "totals.h"
#include "support/failure.h"
#include "support/tuning.h"

#include <redop/ops.h>

enum { LANES = 32 };

static void in_order_total(contender *self, const void *send, void *recv, int count)
{
    (void)self;
    const double *terms = send;
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += terms[i];
    MPI_Allreduce(&sum, recv, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

FOR_EACH_ISA static double sum_in_lanes(const double *terms, size_t count)
{
    double lanes[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
#pragma GCC unroll 32
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += terms[i + lane];
    for (; i < count; i++)
        sum += terms[i];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

static void vectorised_total(contender *self, const void *send, void *recv, int count)
{
    (void)self;
    double sum = sum_in_lanes(send, (size_t)count);
    MPI_Allreduce(&sum, recv, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void exact_total(contender *self, const void *send, void *recv, int count)
{
    (void)self;
    succeeded(redop_exact_sum(send, (size_t)count, recv, MPI_COMM_WORLD));
}

const call_steps in_order_steps = {.start = in_order_total};
const call_steps vectorised_steps = {.start = vectorised_total};
const call_steps exact_steps = {.start = exact_total};
