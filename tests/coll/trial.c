#include "trial.h"

#include <redop/kernel.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

REDOP_KERNEL(
    sum, typedef uint32_t sum_elem; typedef void sum_state;
    static inline sum_elem sum_combine(sum_elem a, sum_elem b, const sum_state *s) {
        return a + b;
    })

REDOP_KERNEL(
    affine, typedef struct { uint32_t scale, shift; } affine_elem; typedef void affine_state;
    static inline affine_elem affine_combine(affine_elem a, affine_elem b, const affine_state *s) {
        affine_elem composed = {a.scale * b.scale, a.scale * b.shift + a.shift};
        return composed;
    })

REDOP_KERNEL_PTR(
    maps, typedef uint32_t maps_elem; typedef void maps_state;
    static inline void maps_combine(const maps_elem *in, maps_elem *inout, size_t size,
                                    const maps_state *s) {
        for (size_t i = 0; i < size / sizeof *in; i += 2) {
            inout[i + 1] = in[i] * inout[i + 1] + in[i + 1];
            inout[i] *= in[i];
        }
    })

const char *const every_path[] = {
    "",
    "REDOP_NODE_ALGORITHM=tree",
    "REDOP_NODE_ALGORITHM=chain",
    "REDOP_NODE_ALGORITHM=exchange",
    "REDOP_NODE_ALGORITHM=slices",
    "REDOP_NODE_SIZE=1 REDOP_NETWORK_ALGORITHM=tree",
    "REDOP_SHARED_MEMORY=0 REDOP_NETWORK_ALGORITHM=halving",
    "REDOP_NODE_SIZE=1 REDOP_NETWORK_ALGORITHM=slices",
    "REDOP_NODE_SIZE=2",
    "REDOP_NODE_SIZE=3 REDOP_NODE_PLACEMENT=round-robin REDOP_NODE_ALGORITHM=slices",
    NULL,
};

static int compose(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)type;
    (void)data;
    for (size_t i = 0; i < count; i++) {
        affine_elem a, b;
        memcpy(&a, (const char *)in + i * sizeof a, sizeof a);
        memcpy(&b, (char *)inout + i * sizeof b, sizeof b);
        b = affine_combine(a, b, NULL);
        memcpy((char *)inout + i * sizeof b, &b, sizeof b);
    }
    return 0;
}

static void compose_for_mpi(void *in, void *inout, int *count, MPI_Datatype *type)
{
    compose(in, inout, (size_t)*count, *type, NULL);
    /* The MPIs let an op use its input as scratch. */
    memset(in, 0x77, (size_t)*count * sizeof(affine_elem));
}

static _Thread_local MPI_Op user_op = MPI_OP_NULL;

redop_op *trial_make_op(enum op_kind kind, size_t map_count, MPI_Datatype *type)
{
    redop_op *op = NULL;
    *type = kind < AFFINE_KERNEL ? MPI_UINT32_T : MPI_UINT64_T;
    if (kind == SUM_KERNEL) {
        EXPECT_OK(redop_create_kernel(&sum, NULL, REDOP_COMMUTES, &op));
    } else if (kind == SUM_BUILTIN || kind == XOR_BUILTIN) {
        EXPECT_OK(redop_wrap(kind == SUM_BUILTIN ? MPI_SUM : MPI_BXOR, &op));
    } else if (kind == AFFINE_KERNEL) {
        EXPECT_OK(redop_create_kernel(&affine, NULL, 0, &op));
    } else if (kind == AFFINE_CLOSURE) {
        EXPECT_OK(redop_create(compose, NULL, NULL, 0, &op));
    } else if (kind == AFFINE_MPI_OP) {
        MPI_Op_create(compose_for_mpi, 0, &user_op);
        EXPECT_OK(redop_wrap(user_op, &op));
    } else {
        EXPECT_OK(redop_create_kernel_sized(&maps, 8 * map_count, NULL, 0, &op));
        *type = redop_mpi_type(op);
    }
    return op;
}

void trial_free_op(redop_op *op)
{
    if (redop_mpi_op(op) == user_op)
        MPI_Op_free(&user_op);
    EXPECT_OK(redop_free(&op));
}

/* Odd scales, so that no map forgets the ones after it. */
uint32_t trial_input(uint64_t seed, int rank, size_t word)
{
    uint64_t mixed = (seed + word + ((uint64_t)rank << 40)) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return (uint32_t)(mixed >> 32) | (word % 2 == 0);
}

/* Applies the maps to 0 and 1, which is not how the ops work. */
void trial_reference(enum op_kind kind, uint64_t seed, int ranks, size_t first, size_t count,
                     uint32_t *result)
{
    for (size_t i = 0; i < count; i += kind < AFFINE_KERNEL ? 1 : 2) {
        uint32_t of_zero = 0, of_one = 1;
        for (int rank = ranks - 1; rank >= 0; rank--) {
            uint32_t word = trial_input(seed, rank, first + i);
            if (kind < AFFINE_KERNEL) {
                of_zero = kind == XOR_BUILTIN ? of_zero ^ word : of_zero + word;
            } else {
                uint32_t shift = trial_input(seed, rank, first + i + 1);
                of_zero = word * of_zero + shift;
                of_one = word * of_one + shift;
            }
        }
        result[i] = kind < AFFINE_KERNEL ? of_zero : of_one - of_zero;
        if (kind >= AFFINE_KERNEL)
            result[i + 1] = of_zero;
    }
}

static size_t block_of(enum collective collective, size_t count, int rank)
{
    return collective == SCATTER ? count : count * (((size_t)rank + count) % 3) / 2;
}

struct share trial_share(enum collective collective, size_t count, int root, MPI_Comm comm)
{
    int rank, ranks;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    struct share share = {count, 0, count, ranks, true};
    if (collective == REDUCE || collective == IREDUCE || collective == PERSISTENT_REDUCE) {
        share.may_be_in_place = rank == root;
        share.outputs = rank == root ? count : 0;
    } else if (collective == SCAN || collective == EXSCAN) {
        share.ranks = rank + (collective == SCAN);
        share.outputs = share.ranks > 0 ? count : 0;
    } else if (is_scatter(collective)) {
        share.inputs = 0;
        for (int each = 0; each < ranks; each++) {
            share.first = each == rank ? share.inputs : share.first;
            share.inputs += block_of(collective, count, each);
        }
        share.outputs = block_of(collective, count, rank);
    }
    return share;
}

static int scatter_unevenly(const void *send, void *recv, size_t count, MPI_Datatype type,
                            redop_op *op, MPI_Comm comm)
{
    MPI_Count counts[64];
    for (int rank = 0; rank < 64; rank++)
        counts[rank] = (MPI_Count)block_of(UNEVEN_SCATTER, count, rank);
    return redop_reduce_scatter(send, recv, counts, type, op, comm);
}

static int call_by_request(enum collective collective, const void *send, void *recv,
                           MPI_Count count, MPI_Datatype type, redop_op *op, int root,
                           MPI_Comm comm)
{
    redop_request *request = NULL;
    bool persists = collective >= PERSISTENT_REDUCE;
    int status = collective == IREDUCE || collective == PERSISTENT_REDUCE
                     ? (persists ? redop_reduce_init : redop_ireduce)(send, recv, count, type, op,
                                                                      root, comm, &request)
                     : (persists ? redop_allreduce_init : redop_iallreduce)(send, recv, count, type,
                                                                            op, comm, &request);
    if (status)
        return status;
    if (persists)
        EXPECT_OK(redop_start(request));
    status = redop_wait(&request);
    EXPECT((request != NULL) == persists, "the wait should free only a nonblocking request");
    EXPECT_OK(redop_request_free(&request));
    return status;
}

int trial_call(enum collective collective, const void *send, void *recv, MPI_Count count,
               MPI_Datatype type, redop_op *op, int root, MPI_Comm comm)
{
    switch (collective) {
    case REDUCE:
        return redop_reduce(send, recv, count, type, op, root, comm);
    case ALLREDUCE:
        return redop_allreduce(send, recv, count, type, op, comm);
    case SCATTER:
        return redop_reduce_scatter_block(send, recv, count, type, op, comm);
    case UNEVEN_SCATTER:
        return scatter_unevenly(send, recv, (size_t)count, type, op, comm);
    case SCAN:
        return redop_scan(send, recv, count, type, op, comm);
    case EXSCAN:
        return redop_exscan(send, recv, count, type, op, comm);
    default:
        return call_by_request(collective, send, recv, count, type, op, root, comm);
    }
}

enum { CANARY_BYTES = 16, CANARY = 0xa5 };

static size_t element_words(const struct trial *trial)
{
    return trial->op < AFFINE_KERNEL ? 1 : trial->op == AFFINE_POINTER_KERNEL ? 2 * trial->maps : 2;
}

size_t trial_bytes(const struct trial *trial, int ranks)
{
    return 4 * trial->count * element_words(trial) *
               (size_t)(is_scatter(trial->collective) ? ranks : 1) +
           64 + CANARY_BYTES;
}

void trial_run(const struct trial *trial, MPI_Comm comm)
{
    int rank, ranks;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    struct share share = trial_share(trial->collective, trial->count, trial->root, comm);
    size_t words = share.outputs * element_words(trial), bytes = trial_bytes(trial, ranks);
    size_t input_words = share.inputs * element_words(trial);
    bool in_place = trial->in_place && share.may_be_in_place, has_result = words > 0;

    char *memory = malloc(3 * bytes + 16);
    EXPECT(memory, "no memory");
    uint32_t *words_at_hand = (uint32_t *)memory;
    size_t stride = (bytes + 7) / 8 * 8;
    char *send = (trial->send_memory ? trial->send_memory : memory + stride) + trial->misalignment;
    char *recv =
        (trial->recv_memory ? trial->recv_memory : memory + 2 * stride) + trial->misalignment;
    size_t recv_bytes = 4 * (in_place ? input_words : words);
    memset(recv, CANARY, recv_bytes + CANARY_BYTES);
    for (size_t i = 0; i < input_words; i++)
        words_at_hand[i] = trial_input(trial->seed, rank, i);
    memcpy(in_place ? recv : send, words_at_hand, 4 * input_words);

    MPI_Datatype type;
    redop_op *op = trial_make_op(trial->op, trial->maps, &type);
    EXPECT_OK(trial_call(trial->collective, in_place ? MPI_IN_PLACE : send,
                         has_result || in_place ? recv : NULL, (MPI_Count)trial->count, type, op,
                         trial->root, comm));
    EXPECT(in_place || memcmp(send, words_at_hand, 4 * input_words) == 0, "send was written");
    /* A peer that still read this would get a wrong result. */
    memset(send, 0, 4 * input_words);
    trial_free_op(op);

    if (has_result) {
        trial_reference(trial->op, trial->seed, share.ranks, share.first * element_words(trial),
                        words, words_at_hand);
        EXPECT(memcmp(recv, words_at_hand, 4 * words) == 0,
               "wrong result: collective %d, op %d, count %zu, root %d, %d ranks, in place %d",
               trial->collective, trial->op, trial->count, trial->root, ranks, in_place);
    } else if (in_place && trial->collective == EXSCAN) {
        EXPECT(memcmp(recv, words_at_hand, 4 * input_words) == 0,
               "the first rank's recv was written");
    }
    for (size_t i = 0; i < CANARY_BYTES; i++)
        EXPECT((unsigned char)recv[recv_bytes + i] == CANARY, "written past the end of recv");
    free(memory);
}

static void apply_settings(const char *settings, bool set)
{
    char name[64], value[64];
    for (int used; sscanf(settings, " %63[^=]=%63s%n", name, value, &used) == 2; settings += used) {
        if (set)
            setenv(name, value, 1);
        else
            unsetenv(name);
    }
}

MPI_Comm comm_with(MPI_Comm comm, const char *settings)
{
    MPI_Comm copy;
    MPI_Comm_dup(comm, &copy);
    apply_settings(settings, true);
    trial_run(&(struct trial){.collective = ALLREDUCE, .count = 1}, copy);
    apply_settings(settings, false);
    return copy;
}

void expect_way(const struct trial *trial, MPI_Comm comm, const char *words)
{
    FILE *log = tmpfile();
    int saved = dup(STDERR_FILENO);
    ck_assert(log && dup2(fileno(log), STDERR_FILENO) >= 0);
    trial_run(trial, comm);
    dup2(saved, STDERR_FILENO);
    close(saved);
    char line[256] = "";
    rewind(log);
    bool spoke = fgets(line, sizeof line, log) != NULL;
    fclose(log);
    int rank;
    MPI_Comm_rank(comm, &rank);
    EXPECT(rank == 0 ? strstr(line, words) != NULL : !spoke, "\"%s\" lacks \"%s\"", line, words);
}
