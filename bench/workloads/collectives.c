#include "collectives.h"
#include "support/failure.h"
#include "support/util.h"

#include <math.h>

const collective collectives[] = {
    {"reduce", .kind = REDUCE},
    {"allreduce", .kind = ALLREDUCE},
    {"reduce_scatter_block", .kind = REDUCE_SCATTER_BLOCK},
    {"reduce_local", .kind = REDUCE_LOCAL},
    {"reduce_scatter", .kind = REDUCE_SCATTER},
    {"scan", .kind = SCAN},
    {"exscan", .kind = EXSCAN},
    {"ireduce", .kind = REDUCE, .form = NONBLOCKING},
    {"iallreduce", .kind = ALLREDUCE, .form = NONBLOCKING},
    {"reduce_init", .kind = REDUCE, .form = PERSISTENT},
    {"allreduce_init", .kind = ALLREDUCE, .form = PERSISTENT},
    {0},
};
_Static_assert(LENGTH(collectives) <= MAX_COLLECTIVES, "the limit counts the last row too");

size_t input_count(const collective *call, size_t count)
{
    bool scatters = call->kind == REDUCE_SCATTER_BLOCK || call->kind == REDUCE_SCATTER;
    return scatters ? count * (size_t)world_size : count;
}

/* Blocks shrink evenly from rank to rank, and their mean is count. Were they to grow, one in place
 * would overlap its own destination, on which MPICH 4.0 and Intel MPI abort. */
static size_t uneven_block_start(size_t count, size_t rank)
{
    size_t size = (size_t)world_size, left = size - rank;
    return count * size - count * left * (left + 1) / (size + 1);
}

span result_span(const collective *call, size_t count, int rank)
{
    if (call->kind == REDUCE_SCATTER_BLOCK)
        return (span){count * (size_t)rank, count};
    if (call->kind == REDUCE_SCATTER) {
        size_t first = uneven_block_start(count, (size_t)rank);
        return (span){first, uneven_block_start(count, (size_t)rank + 1) - first};
    }
    bool gets_nothing = call->kind == REDUCE ? rank != call->root : call->kind == EXSCAN && !rank;
    return (span){0, gets_nothing ? 0 : count};
}

span contributors(const collective *call)
{
    size_t rank = (size_t)world_rank;
    switch (call->kind) {
    case REDUCE_LOCAL: /* with an imagined next rank */
        return (span){rank, 2};
    case SCAN:
        return (span){0, rank + 1};
    case EXSCAN:
        return (span){0, rank};
    default:
        return (span){0, (size_t)world_size};
    }
}

double bus_factor(const collective *call)
{
    double others = (double)(world_size - 1) / world_size;
    switch (call->kind) {
    case ALLREDUCE:
        return 2 * others;
    case REDUCE_SCATTER_BLOCK:
    case REDUCE_SCATTER:
        return others;
    case REDUCE_LOCAL:
        return NAN;
    default:
        return 1;
    }
}
