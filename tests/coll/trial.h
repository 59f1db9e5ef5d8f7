/* One reduction of seeded inputs, compared with a serial fold. */
#ifndef TRIAL_H
#define TRIAL_H

#include "harness.h"

#include <stdbool.h>

enum collective {
    REDUCE,
    ALLREDUCE,
    SCATTER,
    UNEVEN_SCATTER, /* no rank gets more than the count, and some get nothing */
    SCAN,
    EXSCAN,
    IREDUCE,
    IALLREDUCE,
    PERSISTENT_REDUCE,
    PERSISTENT_ALLREDUCE,
    COLLECTIVE_COUNT
};

static inline bool is_scatter(enum collective collective)
{
    return collective == SCATTER || collective == UNEVEN_SCATTER;
}

/* A rank's result is elements [first, first + outputs) of the inputs of ranks [0, ranks). */
struct share {
    size_t inputs, first, outputs;
    int ranks;
    bool may_be_in_place;
};

struct share trial_share(enum collective collective, size_t count, int root, MPI_Comm comm);

/* Every op works on 32-bit words. An affine map is two words, and composing maps does not commute.
 */
enum op_kind {
    SUM_KERNEL,
    SUM_BUILTIN,
    XOR_BUILTIN,
    AFFINE_KERNEL,
    AFFINE_CLOSURE,
    AFFINE_MPI_OP,
    AFFINE_POINTER_KERNEL, /* `maps` maps in an element */
    OP_KIND_COUNT
};

struct trial {
    enum collective collective;
    enum op_kind op;
    size_t count;
    size_t maps;
    int root;
    uint64_t seed;
    /* These may differ from rank to rank. */
    bool in_place;                   /* except that all ranks of an allreduce or a scatter agree */
    char *send_memory, *recv_memory; /* NULL for malloc */
    size_t misalignment;
};

/* Bytes of memory that each of the trial's two buffers needs. */
size_t trial_bytes(const struct trial *trial, int ranks);

void trial_run(const struct trial *trial, MPI_Comm comm);

/* Makes an op, and gives its datatype. trial_free_op ends both. */
redop_op *trial_make_op(enum op_kind kind, size_t maps, MPI_Datatype *type);
void trial_free_op(redop_op *op);

uint32_t trial_input(uint64_t seed, int rank, size_t word);

/* What words [first, first + count) of ranks [0, ranks) reduce to. */
void trial_reference(enum op_kind kind, uint64_t seed, int ranks, size_t first, size_t count,
                     uint32_t *result);

int trial_call(enum collective collective, const void *send, void *recv, MPI_Count count,
               MPI_Datatype type, redop_op *op, int root, MPI_Comm comm);

/* A copy of comm, set up by a first reduction with these variables, as "NAME=value NAME=value". */
MPI_Comm comm_with(MPI_Comm comm, const char *settings);

/* What REDOP_VERBOSE says of a trial on rank 0 has these words in it. */
void expect_way(const struct trial *trial, MPI_Comm comm, const char *words);

/* Settings that between them reach every path, ending with NULL. */
extern const char *const every_path[];

#endif
