/* What a collective does, in terms that are the same on every rank. */
#ifndef RDP_SHAPE_H
#define RDP_SHAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum rdp_collective {
    RDP_REDUCE,
    RDP_ALLREDUCE,
    RDP_REDUCE_SCATTER_BLOCK,
    RDP_REDUCE_SCATTER,
    RDP_SCAN,
    RDP_EXSCAN,
    RDP_COLLECTIVE_COUNT, /* of those whose elements have a fixed size */
    RDP_REDUCEV = RDP_COLLECTIVE_COUNT,
    RDP_ALLREDUCEV
} rdp_collective;

#define RDP_EVERYONE (-1)

typedef struct rdp_shape {
    rdp_collective collective;
    int root; /* 0 where there is none */
    bool commutes;
    size_t size;  /* of an element, as it travels */
    size_t count; /* of a result; in an uneven scatter, of the longest */
    /* In an uneven scatter, where each rank's block of the input starts, and then its end. */
    const size_t *starts;
} rdp_shape;

static inline bool rdp_scatters(rdp_collective collective)
{
    return collective == RDP_REDUCE_SCATTER_BLOCK || collective == RDP_REDUCE_SCATTER;
}

static inline bool rdp_scans(rdp_collective collective)
{
    return collective == RDP_SCAN || collective == RDP_EXSCAN;
}

/* Who owns which part, in every scatter: a rank's block ends where the next one's starts. */
static inline size_t rdp_block_start(const rdp_shape *shape, int rank)
{
    return shape->starts ? shape->starts[rank] : (size_t)rank * shape->count;
}

static inline size_t rdp_block_count(const rdp_shape *shape, int rank)
{
    return rdp_block_start(shape, rank + 1) - rdp_block_start(shape, rank);
}

static inline size_t rdp_input_count(const rdp_shape *shape, int ranks)
{
    return rdp_scatters(shape->collective) ? rdp_block_start(shape, ranks) : shape->count;
}

static inline size_t rdp_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t rdp_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t rdp_divide_up(size_t amount, size_t unit)
{
    return (amount + unit - 1) / unit;
}

/* One to one in each argument. */
static inline uint64_t rdp_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

#endif
