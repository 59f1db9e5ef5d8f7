/* Reduces buffers from malloc with the MPI's own call, then with redop's, and a pair that each rank
 * got from redop_alloc alone. in_place.py reads which path each took. */
#include "harness.h"

#include <stdlib.h>

enum { COUNT = 1 << 17 };

static void check_sum(double *send, double *recv, redop_op *op)
{
    for (int i = 0; i < COUNT; i++)
        send[i] = i + world_rank;
    if (op)
        EXPECT_OK(redop_allreduce(send, recv, COUNT, MPI_DOUBLE, op, MPI_COMM_WORLD));
    else
        MPI_Allreduce(send, recv, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < COUNT; i++)
        EXPECT(recv[i] == world_size * (i + (world_size - 1) / 2.0), "element %d is wrong", i);
}

static void check_with_redop(double *send, double *recv)
{
    redop_op *op;
    EXPECT_OK(redop_wrap(MPI_SUM, &op));
    check_sum(send, recv, op);
    EXPECT_OK(redop_free(&op));
}

TEST(alone)
{
    double *both;
    EXPECT_OK(redop_alloc(sizeof(double[2 * COUNT + world_rank]), MPI_COMM_SELF, &both));
    check_with_redop(both, both + COUNT);
    EXPECT_OK(redop_dealloc(both));
}

TEST(from_malloc)
{
    double *send = malloc(sizeof(double[COUNT])), *recv = malloc(sizeof(double[COUNT]));
    check_with_redop(send, recv);
    free(send);
    free(recv);
}

TEST(unmodified)
{
    double *send = malloc(sizeof(double[COUNT])), *recv = malloc(sizeof(double[COUNT]));
    check_sum(send, recv, NULL);
    free(send);
    free(recv);
}
