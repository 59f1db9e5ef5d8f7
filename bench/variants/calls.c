#include "calls.h"
#include "support/failure.h"

bool receives(const options *chosen)
{
    return chosen->collective != REDUCE || world_rank == chosen->root;
}

size_t input_count(const options *chosen, size_t count)
{
    return chosen->collective == REDUCE_SCATTER_BLOCK ? count * (size_t)world_size : count;
}

/* MPI's collectives, PMPI's and redop's take the same arguments. */
#define CALL(chosen, reduce, allreduce, scatter, local, ...)                                       \
    ((chosen)->collective == REDUCE         ? reduce(__VA_ARGS__, (chosen)->root, MPI_COMM_WORLD)  \
     : (chosen)->collective == ALLREDUCE    ? allreduce(__VA_ARGS__, MPI_COMM_WORLD)               \
     : (chosen)->collective == REDUCE_LOCAL ? local(__VA_ARGS__)                                   \
                                            : scatter(__VA_ARGS__, MPI_COMM_WORLD))

static inline void reduce_with_mpi(const options *chosen, const void *send, void *recv, int count,
                                   MPI_Datatype type, MPI_Op op)
{
    CALL(chosen, MPI_Reduce, MPI_Allreduce, MPI_Reduce_scatter_block, MPI_Reduce_local, send, recv,
         count, type, op);
}

void call_mpi(const contender *self, const void *send, void *recv, int count)
{
    reduce_with_mpi(self->chosen, send, recv, count, self->type, self->mpi_op);
}

void call_pmpi(const contender *self, const void *send, void *recv, int count)
{
    CALL(self->chosen, PMPI_Reduce, PMPI_Allreduce, PMPI_Reduce_scatter_block, PMPI_Reduce_local,
         send, recv, count, self->type, self->mpi_op);
}

void call_mpi_by_field(const contender *self, const void *send, void *recv, int count)
{
    const operation *op = self->chosen->operation;
    size_t array_bytes = input_count(self->chosen, (size_t)count) * (op->size / MAX_FIELDS);
    for (size_t field = 0; field < MAX_FIELDS; field++) {
        size_t offset = field * array_bytes;
        reduce_with_mpi(self->chosen, send == MPI_IN_PLACE ? send : (const char *)send + offset,
                        (char *)recv + offset, count, op->basic, self->field_ops[field]);
    }
}

void call_redop(const contender *self, const void *send, void *recv, int count)
{
    int status = CALL(self->chosen, redop_reduce, redop_allreduce, redop_reduce_scatter_block,
                      redop_reduce_local, send, recv, count, self->type, self->op);
    if (status)
        fail("%s failed on rank %d: %s", self->name, world_rank, redop_last_error());
}
