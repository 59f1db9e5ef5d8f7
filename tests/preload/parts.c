/* Scans and uneven scatters. Every expected value is worked out here. */
#include "spy.h"

enum { MOST = 90000, UNTOUCHED = -1 };
static int sent[MOST], recv[MOST];

static const void *prepare(bool in_place)
{
    for (int i = 0; i < MOST; i++) {
        sent[i] = i + world_rank;
        recv[i] = in_place ? sent[i] : UNTOUCHED;
    }
    const void *send = in_place ? MPI_IN_PLACE : sent;
    watch_for(send, recv, MPI_COMM_WORLD);
    return send;
}

static int sum_at(int index, int ranks)
{
    return index * ranks + ranks * (ranks - 1) / 2;
}

static void keep_left(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] = ((int *)in)[i];
}

static void scan(int count, MPI_Op op, bool in_place, bool exclusive)
{
    const void *send = prepare(in_place);
    (exclusive ? MPI_Exscan : MPI_Scan)(send, recv, count, MPI_INT, op, MPI_COMM_WORLD);
    ck_assert(!went_to_mpi());
    int ranks = world_rank + !exclusive;
    for (int i = 0; i < count && ranks > 0; i++)
        EXPECT(recv[i] == (op == MPI_SUM ? sum_at(i, ranks) : i), "[%d] of %d is %d", i, count,
               recv[i]);
}

TEST(scans_are_taken)
{
    MPI_Op op;
    MPI_Op_create(keep_left, false, &op);
    for (int way = 0; way < 4; way++) {
        for (int count = 1; count < MOST; count *= 17)
            scan(count, MPI_SUM, way & 1, way & 2);
        for (int count = 1; count < 16384; count *= 17)
            scan(count, op, way & 1, way & 2);
    }
    MPI_Op_free(&op);
}

static int add(const void *in, void *inout, size_t count, MPI_Datatype type, void *unused)
{
    (void)type, (void)unused;
    for (size_t i = 0; i < count; i++)
        ((int *)inout)[i] += ((const int *)in)[i];
    return 0;
}

static void scatter(int unit, MPI_Op op, bool in_place)
{
    int counts[4] = {2 * unit, 0, unit, 1}, first = 0;
    for (int rank = 0; rank < world_rank; rank++)
        first += counts[rank];
    MPI_Reduce_scatter(prepare(in_place), recv, counts, MPI_INT, op, MPI_COMM_WORLD);
    ck_assert(!went_to_mpi());
    for (int i = 0; i < counts[world_rank]; i++)
        EXPECT(recv[i] == sum_at(first + i, world_size), "[%d] of %d is %d", i, unit, recv[i]);
    ck_assert(in_place || recv[counts[world_rank]] == UNTOUCHED);
}

TEST(uneven_scatters_are_taken)
{
    ck_assert(world_size <= 4);
    redop_op *op;
    EXPECT_OK(redop_create(add, NULL, NULL, REDOP_COMMUTES, &op));
    for (int in_place = 0; in_place < 2; in_place++) {
        for (int unit = 1; unit < MOST / 3; unit *= 30)
            scatter(unit, MPI_SUM, in_place);
        scatter(5000, redop_mpi_op(op), in_place);
    }
    EXPECT_OK(redop_free(&op));
}
