#include "redop_calls.h"
#include "support/failure.h"

#define OPERANDS send, recv, count, self->type, self->op

static void check(const contender *self, int status)
{
    if (status)
        fail("%s failed on rank %d: %s", self->name, world_rank, self->redop->last_error());
}

static int issue(contender *self, const void *send, void *recv, int count)
{
    const library *redop = self->redop;
    const collective *call = &self->call;
    if (call->form == PERSISTENT)
        return redop->start(self->request);
    switch (call->kind) {
    case REDUCE:
        return call->form == BLOCKING
                   ? redop->reduce(OPERANDS, call->root, MPI_COMM_WORLD)
                   : redop->ireduce(OPERANDS, call->root, MPI_COMM_WORLD, &self->request);
    case ALLREDUCE:
        return call->form == BLOCKING ? redop->allreduce(OPERANDS, MPI_COMM_WORLD)
                                      : redop->iallreduce(OPERANDS, MPI_COMM_WORLD, &self->request);
    case REDUCE_SCATTER_BLOCK:
        return redop->reduce_scatter_block(OPERANDS, MPI_COMM_WORLD);
    case REDUCE_SCATTER:
        return redop->reduce_scatter(send, recv, self->long_blocks, self->type, self->op,
                                     MPI_COMM_WORLD);
    case SCAN:
        return redop->scan(OPERANDS, MPI_COMM_WORLD);
    case EXSCAN:
        return redop->exscan(OPERANDS, MPI_COMM_WORLD);
    default:
        return redop->reduce_local(OPERANDS);
    }
}

static void start(contender *self, const void *send, void *recv, int count)
{
    check(self, issue(self, send, recv, count));
}

static void wait_for_request(contender *self, void *recv, int count)
{
    (void)recv, (void)count;
    check(self, self->redop->wait(&self->request));
}

static void make_request(contender *self, const void *send, void *recv, int count)
{
    const library *redop = self->redop;
    check(self, self->call.kind == REDUCE
                    ? redop->reduce_init(OPERANDS, self->call.root, MPI_COMM_WORLD, &self->request)
                    : redop->allreduce_init(OPERANDS, MPI_COMM_WORLD, &self->request));
}

static void free_request(contender *self)
{
    if (self->request)
        check(self, self->redop->request_free(&self->request));
}

const call_steps redop_steps = {start, wait_for_request, make_request, free_request};
