/* An op that adds ints plus its own bias, and records what happens to its data. */
#ifndef TRACKED_H
#define TRACKED_H

#include "harness.h"

#include <stdlib.h>

typedef struct tracked {
    redop_op *op;
    int bias;
    _Atomic int frees;
    struct tracked *owned; /* free_data frees this op too */
} tracked;

static inline int tracked_add(const void *in, void *inout, size_t count, MPI_Datatype type,
                              void *data)
{
    const tracked *t = data;
    if (t->frees > 0 || type != MPI_INT)
        return redop_fail(REDOP_ERR_OP, "called after free_data, or not with MPI_INT");
    for (size_t i = 0; i < count; i++)
        ((int *)inout)[i] += ((const int *)in)[i] + t->bias;
    return 0;
}

static inline void tracked_release(void *data)
{
    tracked *t = data;
    if (t->owned && redop_free(&t->owned->op) != REDOP_SUCCESS)
        abort();
    t->frees++;
}

static inline int tracked_create(tracked *t, int bias)
{
    *t = (tracked){.bias = bias};
    return redop_create(tracked_add, t, tracked_release, REDOP_COMMUTES, &t->op);
}

/* Whether MPI reaches this op's own data. */
static inline int tracked_works(const tracked *t)
{
    int in = 1, inout = 2;
    MPI_Reduce_local(&in, &inout, 1, MPI_INT, redop_mpi_op(t->op));
    return inout == 3 + t->bias;
}

/* An allreduce of ones. */
typedef struct pending {
    MPI_Request request;
    int one, result, expected;
} pending;

static inline void pending_start(pending *p, const tracked *t, MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    *p = (pending){.one = 1, .expected = size + (size - 1) * t->bias};
    MPI_Iallreduce(&p->one, &p->result, 1, MPI_INT, redop_mpi_op(t->op), comm, &p->request);
}

static inline int pending_ends_well(pending *p)
{
    MPI_Wait(&p->request, MPI_STATUS_IGNORE);
    return p->result == p->expected;
}

/* Rank 1 starts only once rank 0 has called let_peer_start, so rank 0's reductions stay pending. */
static inline void hold_peer_back(void)
{
    if (world_rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static inline void let_peer_start(void)
{
    if (world_rank == 0)
        MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
}

/* Any later redop_create and redop_free may release ops that have died. */
static inline void create_and_free_another(void)
{
    static _Thread_local tracked other;
    if (tracked_create(&other, 0) || redop_free(&other.op))
        abort();
}

#endif
