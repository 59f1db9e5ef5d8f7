/* Ranks that disagree, with no REDOP_CHECK. Rank 1 is the odd one. */
#include "trial.h"

#include <stdlib.h>

enum { MOST = 90000, GUARD = 64 };

struct arguments {
    enum collective collective;
    size_t count;
    int width; /* of an element, in ints */
    int root;
};

static int add(const void *in, void *inout, size_t count, MPI_Datatype type, void *width)
{
    (void)type;
    for (size_t i = 0; i < count * (size_t) * (int *)width; i++)
        ((int *)inout)[i] += ((const int *)in)[i];
    return 0;
}

/* Returns whether any rank was told of a mismatch. */
static bool try(struct arguments own, int *memory, MPI_Comm comm)
{
    struct share share = trial_share(own.collective, own.count, own.root, comm);
    size_t inputs = share.inputs * (size_t)own.width, outputs = share.outputs * (size_t)own.width;
    int *send = memory, *recv = memory + MOST * world_size;
    for (size_t i = 0; i < inputs; i++)
        send[i] = 1;
    for (size_t i = 0; i < MOST + GUARD; i++)
        recv[i] = -1;
    MPI_Datatype type;
    MPI_Type_contiguous(own.width, MPI_INT, &type);
    MPI_Type_commit(&type);
    redop_op *op;
    EXPECT_OK(redop_create(add, &own.width, NULL, REDOP_COMMUTES, &op));
    int status =
        trial_call(own.collective, send, recv, (MPI_Count)own.count, type, op, own.root, comm);
    EXPECT(!status || (status == REDOP_ERR_MISMATCH && strstr(redop_last_error(), "disagree")),
           "%d: %s", status, redop_last_error());
    MPI_Barrier(comm);
    for (size_t i = 0; i < MOST + GUARD; i++)
        EXPECT(i < outputs ? status || recv[i] == share.ranks : recv[i] == -1,
               "collective %d, count %zu: word %zu is %d", own.collective, own.count, i, recv[i]);
    EXPECT(status || !outputs || share.ranks < 2 || share.ranks == world_rank,
           "a result needs the odd rank's data");
    redop_free(&op);
    MPI_Type_free(&type);
    MPI_Allreduce(MPI_IN_PLACE, &status, 1, MPI_INT, MPI_MAX, comm);
    return status;
}

static void expect_mismatch(struct arguments usual, struct arguments odd, int *memory,
                            MPI_Comm comm)
{
    EXPECT(try(world_rank == 1 ? odd : usual, memory, comm),
           "nobody was told: collectives %d and %d, counts %zu and %zu", usual.collective,
           odd.collective, usual.count, odd.count);
    trial_run(&(struct trial){.collective = ALLREDUCE, .op = AFFINE_KERNEL, .count = 700}, comm);
}

TEST(on_a_node_a_disagreement_is_an_error_and_the_next_call_is_right)
{
    static const size_t counts[][2] = {{4, 8},      {8, 0},           {0, 4},        {4, 9000},
                                       {9000, 400}, {MOST, MOST / 2}, {40000, 40001}};
    size_t bytes = sizeof(int) * (MOST * ((size_t)world_size + 1) + GUARD);
    int *memories[2] = {malloc(bytes)};
    EXPECT_OK(redop_alloc(bytes, MPI_COMM_WORLD, &memories[1]));
    for (int turn = 0; turn < 2 * 5; turn++) {
        int *memory = memories[turn % 2];
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, every_path[turn / 2]);
        for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
            enum collective collective = i == 1 || i == 2 ? ALLREDUCE : (i + (size_t)turn) % EXSCAN;
            expect_mismatch((struct arguments){collective, counts[i][0], 1, 0},
                            (struct arguments){collective, counts[i][1], 1, 0}, memory, comm);
        }
        size_t count = turn % 4 < 2 ? 6 : 30000;
        struct arguments usual = {ALLREDUCE, count, 2, 0};
        expect_mismatch(usual, (struct arguments){ALLREDUCE, 2 * count, 1, 0}, memory, comm);
        expect_mismatch(usual, (struct arguments){ALLREDUCE, count, 1, 0}, memory, comm);
        expect_mismatch(usual, (struct arguments){REDUCE, count, 2, 0}, memory, comm);
        expect_mismatch(usual, (struct arguments){SCAN, count, 2, 0}, memory, comm);
        expect_mismatch((struct arguments){REDUCE, count, 1, 0},
                        (struct arguments){REDUCE, count, 1, 1}, memory, comm);
        /* Elements for the long slots, and for the MPI's own collective. */
        expect_mismatch(usual, (struct arguments){ALLREDUCE, 1, 1000, 0}, memory, comm);
        expect_mismatch(usual, (struct arguments){ALLREDUCE, 1, 20000, 0}, memory, comm);
        expect_mismatch((struct arguments){PERSISTENT_ALLREDUCE, count, 1, 0},
                        (struct arguments){PERSISTENT_ALLREDUCE, count + 1, 1, 0}, memory, comm);
        MPI_Comm_free(&comm);
    }
    EXPECT_OK(redop_dealloc(memories[1]));
    free(memories[0]);
}

TEST(between_nodes_a_disagreement_gives_no_wrong_data)
{
    static const size_t counts[][2] = {{4, 8}, {4, 20000}, {30000, 8000}, {MOST, MOST / 2}};
    int *memory = malloc(sizeof(int) * (MOST * ((size_t)world_size + 1) + GUARD));
    for (int layout = 0; layout < 2; layout++) {
        MPI_Comm comm =
            comm_with(MPI_COMM_WORLD, layout ? "REDOP_NODE_SIZE=2 REDOP_NETWORK_ALGORITHM=tree"
                                             : "REDOP_NODE_SIZE=1 REDOP_NETWORK_ALGORITHM=tree");
        for (size_t i = 0; i < 2 * sizeof counts / sizeof *counts; i++)
            expect_mismatch((struct arguments){i % 2, counts[i / 2][0], 1, 0},
                            (struct arguments){i % 2, counts[i / 2][1], 1, 0}, memory, comm);
        MPI_Comm_free(&comm);
    }
    free(memory);
}

TEST(a_rank_that_frees_the_communicator_is_not_waited_for)
{
    MPI_Comm comm = comm_with(MPI_COMM_WORLD, "");
    redop_op *sum;
    int value = 1;
    EXPECT_OK(redop_wrap(MPI_SUM, &sum));
    if (world_rank != 1)
        EXPECT_ERROR(redop_allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, sum, comm),
                     REDOP_ERR_MISMATCH, "disagree");
    MPI_Comm_free(&comm);
    redop_free(&sum);
}

/* Two ints that lie in another order, and further apart, on the odd rank. */
static int first_place, second_place, stride;

static void add_pairs(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count * stride; i += stride) {
        ((int *)inout)[i + first_place] += ((int *)in)[i + first_place];
        ((int *)inout)[i + second_place] += ((int *)in)[i + second_place];
    }
}

static int add_pairs_as_closure(const void *in, void *inout, size_t count, MPI_Datatype type,
                                void *data)
{
    (void)data;
    add_pairs((void *)in, inout, &(int){(int)count}, &type);
    return 0;
}

TEST(layouts_may_differ_for_a_wrapped_op_and_are_an_error_for_a_closure)
{
    for (int count = 1; count < 30000; count *= 150) {
        first_place = world_rank == 1 ? 1 + (count > 1) : 0;
        second_place = world_rank == 1 ? 0 : 1;
        stride = world_rank == 1 ? first_place + 1 : 2;
        int *values = calloc((size_t)count * 3, sizeof *values);
        for (int i = 0; i < count * stride; i += stride) {
            values[i + first_place] = 1;
            values[i + second_place] = 100;
        }
        MPI_Datatype type;
        MPI_Type_create_indexed_block(2, 1, (int[]){first_place, second_place}, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Op user;
        MPI_Op_create(add_pairs, 1, &user);
        redop_op *wrapped, *closure;
        EXPECT_OK(redop_wrap(user, &wrapped));
        EXPECT_OK(redop_create(add_pairs_as_closure, NULL, NULL, REDOP_COMMUTES, &closure));
        EXPECT_OK(redop_allreduce(MPI_IN_PLACE, values, count, type, wrapped, MPI_COMM_WORLD));
        for (int i = 0; i < count * stride; i += stride)
            EXPECT(values[i + first_place] == world_size &&
                       values[i + second_place] == 100 * world_size,
                   "wrong at %d", i);
        EXPECT_ERROR(redop_allreduce(MPI_IN_PLACE, values, count, type, closure, MPI_COMM_WORLD),
                     REDOP_ERR_MISMATCH, "datatype");
        redop_free(&closure);
        redop_free(&wrapped);
        MPI_Op_free(&user);
        MPI_Type_free(&type);
        free(values);
    }
}

TEST(a_refused_call_may_be_made_again_and_otherwise_ends_the_others_wait)
{
    MPI_Comm comm = comm_with(MPI_COMM_WORLD, "");
    redop_op *sum;
    EXPECT_OK(redop_wrap(MPI_SUM, &sum));
    for (int gives_up = 0; gives_up <= (world_size == 2); gives_up++) {
        int value = 1;
        if (world_rank == 1)
            EXPECT_ERROR(redop_allreduce(NULL, &value, 1, MPI_INT, sum, comm), REDOP_ERR_ARG,
                         "send");
        if (!gives_up)
            EXPECT_OK(redop_allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, sum, comm));
        else if (world_rank != 1)
            EXPECT_ERROR(redop_allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, sum, comm),
                         REDOP_ERR_MISMATCH, "rank 1");
        ck_assert(gives_up || value == world_size);
        /* On another communicator, and a wait that sleeps. */
        trial_run(&(struct trial){.collective = ALLREDUCE, .count = 1}, MPI_COMM_WORLD);
        trial_run(&(struct trial){.collective = ALLREDUCE, .count = 1}, comm);
    }
    MPI_Comm_free(&comm);
    redop_free(&sum);
}
