#include "contender.h"
#include "support/failure.h"

#include <stdlib.h>

bool open_contender(contender *self)
{
    const operation *op = self->chosen->operation;
    self->type = op->basic;
    if (op->basics) {
        MPI_Type_contiguous(op->basics, op->basic, &self->type);
        MPI_Type_commit(&self->type);
        self->owns_type = true;
    }
    for (int field = 0; field < MAX_FIELDS; field++)
        self->mpi_requests[field] = MPI_REQUEST_NULL;
    if (self->variant->open && !self->variant->open(self))
        return false;
    self->blocks = calloc((size_t)world_size, sizeof *self->blocks);
    self->long_blocks = calloc((size_t)world_size, sizeof *self->long_blocks);
    return (self->blocks && self->long_blocks) || fail("out of memory");
}

void close_contender(contender *self)
{
    if (self->op)
        succeeded_in(self->redop, self->redop->free(&self->op));
    if (self->owns_mpi_op)
        MPI_Op_free(&self->mpi_op);
    if (self->owns_type)
        MPI_Type_free(&self->type);
    for (int i = 0; i < MERGE_ROOMS; i++)
        free(self->rooms[i]);
    free(self->blocks);
    free(self->long_blocks);
}

void bind_contender(contender *self, const void *send, void *recv, int count)
{
    for (int rank = 0; rank < world_size; rank++)
        self->long_blocks[rank] = self->blocks[rank] =
            (int)result_span(&self->call, (size_t)count, rank).count;
    if (self->call.form == PERSISTENT)
        self->variant->steps->bind(self, send, recv, count);
}

void unbind_contender(contender *self)
{
    if (self->call.form == PERSISTENT)
        self->variant->steps->unbind(self);
}
