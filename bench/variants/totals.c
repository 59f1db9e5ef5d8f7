#include "totals.h"
#include "support/failure.h"
#include "support/tuning.h"

#include <redop/ops.h>

enum { LANES = 32 };

static double sum_in_order(const double *terms, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += terms[i];
    return sum;
}

FOR_EACH_ISA static double dot_in_order(const double *x, const double *y, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += x[i] * y[i];
    return sum;
}

static void in_order_total(contender *self, const void *send, void *recv, int count)
{
    const double *x = send;
    double sum = self->chosen->operation->dot ? dot_in_order(x, x + count, (size_t)count)
                                              : sum_in_order(x, (size_t)count);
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

FOR_EACH_ISA static double dot_in_lanes(const double *x, const double *y, size_t count)
{
    double lanes[LANES] = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
#pragma GCC unroll 32
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += x[i + lane] * y[i + lane];
    return sum_in_order(lanes, LANES) + dot_in_order(x + i, y + i, count - i);
}

static void vectorised_total(contender *self, const void *send, void *recv, int count)
{
    const double *x = send;
    double sum = self->chosen->operation->dot ? dot_in_lanes(x, x + count, (size_t)count)
                                              : sum_in_lanes(x, (size_t)count);
    MPI_Allreduce(&sum, recv, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void exact_total(contender *self, const void *send, void *recv, int count)
{
    const double *x = send;
    succeeded(self->chosen->operation->dot
                  ? redop_exact_dot(x, x + count, (size_t)count, recv, MPI_COMM_WORLD)
                  : redop_exact_sum(x, (size_t)count, recv, MPI_COMM_WORLD));
}

const call_steps in_order_steps = {.start = in_order_total};
const call_steps vectorised_steps = {.start = vectorised_total};
const call_steps exact_steps = {.start = exact_total};
