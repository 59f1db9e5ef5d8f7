#include "reduce.h"
#include "device.h"

#include <math.h>
#include <stdlib.h>

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count * size + 1, 1);
    if (!memory)
        abort();
    return memory;
}

void move_to_device(redop_op *op)
{
    EXPECT_OK(redop_set_device(op, device_kind(), device_index()));
}

double awkward_number(uint64_t *seed)
{
    static const double awkward[] = {0.0, -0.0, INFINITY, -INFINITY, NAN,     -NAN,
                                     1,   -1,   0x1p-149, -0x1p-149, 0x1p127, -0x1p127};
    uint64_t choice = harness_random(seed) % 32;
    if (choice < sizeof awkward / sizeof *awkward)
        return awkward[choice];
    return (double)(harness_random(seed) % 41) / 4 - 5;
}

bool is_below(double a, double b)
{
    return a < b || (a == b && signbit(a) && !signbit(b));
}

static size_t extent_of(const redop_op *op)
{
    MPI_Aint lower_bound, extent;
    MPI_Type_get_extent(redop_mpi_type(op), &lower_bound, &extent);
    return (size_t)extent;
}

void reduce_every_way(redop_op *op, const void *parts, size_t count, verify_fn *verify, void *data)
{
    move_to_device(op);
    MPI_Datatype type = redop_mpi_type(op);
    MPI_Op mpi_op = redop_mpi_op(op);
    size_t bytes = count * extent_of(op);
    const char *first = (const char *)parts + 2 * (size_t)world_rank * bytes;
    char *mine = allocate(bytes, 1), *result = allocate(bytes, 1);
    memcpy(mine, first + bytes, bytes);
    EXPECT_OK(redop_reduce_local(first, mine, (MPI_Count)count, type, op));

    static const char *const ways[] = {"MPI_Allreduce", "MPI_Iallreduce", "redop_allreduce",
                                       "MPI_Reduce", "redop_reduce"};
    int root = world_size / 2, n = (int)count;
    for (int way = 0; way < 5; way++) {
        memset(result, UNTOUCHED, bytes);
        MPI_Request request = MPI_REQUEST_NULL;
        if (way == 0)
            MPI_Allreduce(mine, result, n, type, mpi_op, MPI_COMM_WORLD);
        else if (way == 1)
            MPI_Iallreduce(mine, result, n, type, mpi_op, MPI_COMM_WORLD, &request);
        else if (way == 2)
            EXPECT_OK(redop_allreduce(mine, result, n, type, op, MPI_COMM_WORLD));
        else if (way == 3)
            MPI_Reduce(mine, result, n, type, mpi_op, root, MPI_COMM_WORLD);
        else
            EXPECT_OK(redop_reduce(mine, result, n, type, op, root, MPI_COMM_WORLD));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (way < 3 || world_rank == root)
            verify(result, ways[way], data);
    }
    free(result);
    free(mine);
}

struct expectation {
    const unsigned char *bytes;
    size_t count, extent;
};

static void verify_bytes(const void *result, const char *how, void *data)
{
    const struct expectation *expected = data;
    const unsigned char *got = result;
    for (size_t i = 0; i < expected->count * expected->extent; i++)
        EXPECT(got[i] == expected->bytes[i], "%s: byte %zu of element %zu of %zu is %02x, not %02x",
               how, i % expected->extent, i / expected->extent, expected->count, got[i],
               expected->bytes[i]);
}

void expect_every_way(redop_op *op, const void *parts, size_t count, const void *expected)
{
    reduce_every_way(op, parts, count, verify_bytes,
                     &(struct expectation){expected, count, extent_of(op)});
}
