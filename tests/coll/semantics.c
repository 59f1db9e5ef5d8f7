/* What MPI's reductions promise, beyond dense buffers on an ordinary communicator. */
#include "best_kernel.h"
#include "trial.h"

#include <redop/kernel.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HOLE = 0x5a5a5a5a };

/* Two words of data in every `stride`, starting at word `first`, which may lie outside them. */
struct shape {
    int first, gap, stride;
};

static int compose_shaped(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)type;
    const struct shape *shape = data;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *a = (const uint32_t *)in + (ptrdiff_t)i * shape->stride + shape->first;
        uint32_t *b = (uint32_t *)inout + (ptrdiff_t)i * shape->stride + shape->first;
        b[shape->gap] = a[0] * b[shape->gap] + a[shape->gap];
        b[0] *= a[0];
    }
    return 0;
}

static MPI_Datatype shaped_type(const struct shape *shape)
{
    MPI_Datatype words, type;
    MPI_Type_create_indexed_block(2, 1, (int[]){shape->first, shape->first + shape->gap},
                                  MPI_UINT32_T, &words);
    bool inside = shape->first + shape->gap < shape->stride;
    MPI_Type_create_resized(words, inside ? 0 : 4 * shape->first, 4 * shape->stride, &type);
    MPI_Type_free(&words);
    MPI_Type_commit(&type);
    return type;
}

static void spread(const struct shape *shape, const uint32_t *dense, size_t count, uint32_t *to)
{
    for (size_t i = 0; i < 2 * count; i++)
        to[i / 2 * (size_t)shape->stride + (size_t)shape->first + i % 2 * (size_t)shape->gap] =
            dense[i];
}

static void try_shape(struct shape *shape, enum collective collective, size_t count, bool in_place,
                      MPI_Comm comm)
{
    int root = world_size - 1;
    struct share share = trial_share(collective, count, root, comm);
    size_t inputs = share.inputs;
    size_t words = inputs * (size_t)shape->stride + 16;
    uint32_t *send = malloc(16 * words), *recv = send + words, *expected = recv + words;
    uint32_t *dense = expected + words;
    EXPECT(send, "no memory");
    for (size_t i = 0; i < words; i++) {
        send[i] = ~(uint32_t)HOLE;
        recv[i] = HOLE;
        dense[i] = trial_input(7, world_rank, i);
    }
    in_place = in_place && share.may_be_in_place;
    spread(shape, dense, inputs, in_place ? recv : send);
    memcpy(expected, recv, 4 * words);

    redop_op *op;
    MPI_Datatype type = shaped_type(shape);
    EXPECT_OK(redop_create(compose_shaped, shape, NULL, 0, &op));
    EXPECT_OK(trial_call(collective, in_place ? MPI_IN_PLACE : send, recv, (MPI_Count)count, type,
                         op, root, comm));
    trial_reference(AFFINE_CLOSURE, 7, share.ranks, 2 * share.first, 2 * share.outputs, dense);
    spread(shape, dense, share.outputs, expected);
    size_t defined =
        in_place && is_scatter(collective) ? share.outputs * (size_t)shape->stride : words;
    EXPECT(memcmp(recv, expected, 4 * defined) == 0,
           "wrong data or hole: first %d, stride %d, collective %d, count %zu, in place %d",
           shape->first, shape->stride, collective, count, in_place);
    redop_free(&op);
    MPI_Type_free(&type);
    free(send);
}

TEST(holes_are_left_alone)
{
    struct shape shapes[] = {{0, 1, 3}, {1, 2, 5}, {3, 2, 3}};
    for (int path = 0; path < 2; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, path ? "REDOP_NODE_SIZE=2" : "");
        for (int i = 0; i < 3 * COLLECTIVE_COUNT; i++)
            for (size_t count = 1; count < 20000; count *= 110)
                try_shape(&shapes[i / COLLECTIVE_COUNT], i % COLLECTIVE_COUNT, count,
                          (i + count / 100) % 2, comm);
        MPI_Comm_free(&comm);
    }
}

static int add_late(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)type;
    (void)data;
    for (size_t i = 0; i < count; i++)
        for (size_t word = 3; word <= 5; word += 2)
            ((uint32_t *)inout)[3 * i + word] += ((const uint32_t *)in)[3 * i + word];
    return 0;
}

/* Long enough for an MPI's ring algorithm, which only ops that commute reach. */
TEST(a_long_vector_whose_data_starts_late)
{
    enum { COUNT = 150000 };
    uint32_t *words = malloc(sizeof(uint32_t[3 * COUNT + 3]));
    for (uint32_t i = 0; i < 3 * COUNT + 3; i++)
        words[i] = i;
    MPI_Datatype type = shaped_type(&(struct shape){3, 2, 3});
    redop_op *op;
    EXPECT_OK(redop_create(add_late, NULL, NULL, REDOP_COMMUTES, &op));
    EXPECT_OK(redop_allreduce(MPI_IN_PLACE, words, COUNT, type, op, MPI_COMM_WORLD));
    for (uint32_t i = 0; i < 3 * COUNT + 3; i++)
        EXPECT(words[i] == (i < 3 || i % 3 == 1 ? i : i * (uint32_t)world_size), "word %u", i);
    redop_free(&op);
    MPI_Type_free(&type);
    free(words);
}

/* MPICH 5 moves to another algorithm at a communicator's fifth reduce. */
TEST(repeated_reductions_whose_data_starts_late)
{
    MPI_Datatype type = shaped_type(&(struct shape){3, 2, 3});
    redop_op *op;
    EXPECT_OK(redop_create(add_late, NULL, NULL, REDOP_COMMUTES, &op));
    for (int round = 0; round < 16; round++) {
        uint32_t mine[6] = {0, 0, 0, 3, 0, 5}, sums[6] = {0};
        int root = world_size - 1;
        if (round % 2)
            EXPECT_OK(redop_allreduce(mine, sums, 1, type, op, MPI_COMM_WORLD));
        else
            EXPECT_OK(redop_reduce(mine, sums, 1, type, op, root, MPI_COMM_WORLD));
        for (int i = 0; i < 6 && (round % 2 || world_rank == root); i++)
            EXPECT(sums[i] == mine[i] * (uint32_t)world_size, "round %d, word %d", round, i);
    }
    redop_free(&op);
    MPI_Type_free(&type);
}

TEST(the_last_elements_padding_need_not_exist)
{
    enum { COUNT = 100 };
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(mprotect(pages + page, page, PROT_NONE) == 0);
    char *pairs = pages + page - (COUNT * sizeof(best_elem) - 4);
    redop_op *ops[2];
    EXPECT_OK(redop_create_kernel(&best, NULL, 0, &ops[0]));
    EXPECT_OK(redop_wrap(MPI_MAXLOC, &ops[1]));
    for (int which = 0; which < 2; which++) {
        for (int i = 0; i < COUNT; i++)
            memcpy(pairs + 16 * i, &(best_elem){i % world_size == world_rank, world_rank}, 12);
        EXPECT_OK(redop_allreduce(MPI_IN_PLACE, pairs, COUNT, MPI_DOUBLE_INT, ops[which],
                                  MPI_COMM_WORLD));
        for (int i = 0; i < COUNT; i++) {
            best_elem pair;
            memcpy(&pair, pairs + 16 * i, 12);
            EXPECT(pair.value == 1 && pair.where == i % world_size, "wrong pair %d", i);
        }
        redop_free(&ops[which]);
    }
    munmap(pages, 2 * page);
}

TEST(a_hole_need_not_be_mapped)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(mprotect(pages + page, page, PROT_NONE) == 0);
    struct shape shape = {0, (int)page / 2, (int)page / 2 + 1};
    uint32_t *words = (uint32_t *)pages, expected[2];
    spread(&shape, (uint32_t[]){trial_input(1, world_rank, 0), trial_input(1, world_rank, 1)}, 1,
           words);
    MPI_Datatype type = shaped_type(&shape);
    redop_op *op;
    EXPECT_OK(redop_create(compose_shaped, &shape, NULL, 0, &op));
    bool at_root = world_rank == world_size - 1;
    EXPECT_OK(redop_reduce(at_root ? MPI_IN_PLACE : words, words, 1, type, op, world_size - 1,
                           MPI_COMM_WORLD));
    trial_reference(AFFINE_CLOSURE, 1, world_size, 0, 2, expected);
    ck_assert(!at_root || (words[0] == expected[0] && words[shape.gap] == expected[1]));
    redop_free(&op);
    MPI_Type_free(&type);
    munmap(pages, 3 * page);
}

static int check_alignment(const void *in, void *inout, size_t count, MPI_Datatype type, void *size)
{
    (void)count;
    (void)type;
    return ((uintptr_t)in | (uintptr_t)inout) % *(size_t *)size != 0;
}

TEST(a_closure_gets_operands_as_aligned_as_the_callers)
{
    static _Alignas(64) char buffer[4096];
    for (size_t size = 32; size <= 64; size *= 2) {
        MPI_Datatype type;
        MPI_Type_contiguous((int)size, MPI_BYTE, &type);
        MPI_Type_commit(&type);
        redop_op *op;
        EXPECT_OK(redop_create(check_alignment, &size, NULL, 0, &op));
        for (int i = 0; i < 4 * COLLECTIVE_COUNT; i++)
            EXPECT_OK(
                trial_call(i / 4, buffer, buffer + 2048, 1 + i % 4, type, op, 0, MPI_COMM_WORLD));
        redop_free(&op);
        MPI_Type_free(&type);
    }
}

TEST(elements_larger_than_a_chunk)
{
    for (int collective = 0; collective < COLLECTIVE_COUNT; collective++)
        for (size_t maps = 8192; maps <= 8193; maps++)
            trial_run(&(struct trial){.collective = collective,
                                      .op = AFFINE_POINTER_KERNEL,
                                      .count = 3,
                                      .maps = maps,
                                      .root = world_size / 2,
                                      .in_place = collective == REDUCE},
                      MPI_COMM_WORLD);
}

TEST(a_count_of_zero_needs_no_buffers)
{
    MPI_Datatype type;
    redop_op *op = trial_make_op(SUM_KERNEL, 0, &type);
    for (int collective = 0; collective < COLLECTIVE_COUNT; collective++)
        EXPECT_OK(trial_call(collective, NULL, NULL, 0, type, op, 0, MPI_COMM_WORLD));
    EXPECT_OK(redop_reduce_local(NULL, NULL, 0, type, op));
    trial_free_op(op);
}

TEST(reduce_local_takes_the_left_operand_first)
{
    for (int kind = 0; kind < OP_KIND_COUNT; kind++) {
        uint32_t operands[2][60], expected[60];
        for (size_t i = 0; i < 120; i++)
            operands[i / 60][i % 60] = trial_input(3, (int)(i / 60), i % 60);
        MPI_Datatype type;
        redop_op *op = trial_make_op(kind, 1, &type);
        EXPECT_OK(
            redop_reduce_local(operands[0], operands[1], kind < AFFINE_KERNEL ? 60 : 30, type, op));
        trial_reference(kind, 3, 2, 0, 60, expected);
        ck_assert_mem_eq(operands[1], expected, sizeof expected);
        trial_free_op(op);
    }
}

TEST(an_intercommunicator_gives_the_other_groups_result)
{
    if (world_size < 2)
        return;
    bool upper = world_rank >= 1;
    MPI_Comm group, inter;
    MPI_Comm_split(MPI_COMM_WORLD, upper, 0, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, upper ? 0 : 1, 5, &inter);
    setenv("REDOP_CHECK", "1", 1);
    int rank, others;
    MPI_Comm_rank(inter, &rank);
    MPI_Comm_remote_size(inter, &others);
    uint32_t send[8], recv[8], expected[8];
    for (size_t i = 0; i < 8; i++)
        send[i] = trial_input(upper, rank, i);
    trial_reference(AFFINE_KERNEL, !upper, others, 0, 8, expected);

    MPI_Datatype type;
    redop_op *op = trial_make_op(AFFINE_KERNEL, 0, &type);
    EXPECT_OK(redop_allreduce(send, recv, 4, type, op, inter));
    ck_assert_mem_eq(recv, expected, sizeof recv);
    memset(recv, 0, sizeof recv);
    EXPECT_OK(redop_reduce(upper ? send : NULL, upper ? NULL : recv, 4, type, op,
                           upper ? 0 : MPI_ROOT, inter));
    ck_assert(upper || memcmp(recv, expected, sizeof recv) == 0);
    unsetenv("REDOP_CHECK");

    int root = !upper ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    EXPECT_OK(redop_reduce(send, recv, root == MPI_PROC_NULL ? 0 : 4, type, op, root, inter));
    ck_assert(root != MPI_ROOT || memcmp(recv, expected, sizeof recv) == 0);
    EXPECT_ERROR(redop_allreduce(send, recv, upper ? 3 : 4, type, op, inter), REDOP_ERR_MISMATCH,
                 "count differs");
    trial_free_op(op);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&group);
}

TEST(rounded_sums_have_the_same_bits_everywhere_and_every_time)
{
    enum { MOST = 60000 };
    static double send[MOST], first[MOST], again[MOST];
    uint64_t seed = (uint64_t)world_rank;
    for (size_t i = 0; i < MOST; i++)
        send[i] =
            (double)(int64_t)harness_random(&seed) / (double)(1 + harness_random(&seed) % 999);
    redop_op *op;
    EXPECT_OK(redop_wrap(MPI_SUM, &op));
    for (const char *const *path = every_path; *path; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, *path);
        for (int count = 6; count <= MOST; count *= 10000) {
            EXPECT_OK(redop_allreduce(send, first, count, MPI_DOUBLE, op, comm));
            MPI_Bcast(first, count, MPI_DOUBLE, 0, comm);
            usleep((useconds_t)(harness_random(&seed) % 500));
            EXPECT_OK(redop_allreduce(send, again, count, MPI_DOUBLE, op, comm));
            EXPECT(memcmp((char *)first, (char *)again, 8 * (size_t)count) == 0, "%s", *path);
        }
        MPI_Comm_free(&comm);
    }
    redop_free(&op);
}

TEST(built_in_ops_agree_with_the_mpi)
{
    MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN};
    MPI_Datatype types[] = {MPI_INT, MPI_LONG, MPI_FLOAT, MPI_DOUBLE};
    for (int i = 0; i < 16; i++) {
        enum { COUNT = 37 };
        union {
            int ints[COUNT];
            long longs[COUNT];
            float floats[COUNT];
            double doubles[COUNT];
        } send = {.longs = {0}}, ours = send, theirs = send;
        for (int j = 0; j < COUNT; j++) {
            int value = (int)(trial_input(9, world_rank, (size_t)j) >> 8) % 7 * 2 - 7;
            if (i % 4 == 0)
                send.ints[j] = value;
            else if (i % 4 == 1)
                send.longs[j] = value;
            else if (i % 4 == 2)
                send.floats[j] = (float)value;
            else
                send.doubles[j] = value;
        }
        redop_op *op;
        EXPECT_OK(redop_wrap(ops[i / 4], &op));
        EXPECT_OK(redop_allreduce(&send, &ours, COUNT, types[i % 4], op, MPI_COMM_WORLD));
        MPI_Allreduce(&send, &theirs, COUNT, types[i % 4], ops[i / 4], MPI_COMM_WORLD);
        ck_assert_mem_eq(ours.longs, theirs.longs, sizeof ours.longs);
        redop_free(&op);
    }
}

/* Rows of five sums and a maximum, which only works on a whole buffer. */
static void combine_rows(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    int *a = in, *b = inout;
    for (int i = 0; i < *count; i++)
        b[i] = i % 6 < 5 ? a[i] + b[i] : a[i] > b[i] ? a[i] : b[i];
}

TEST(a_wrapped_op_gets_whole_buffers)
{
    enum { MOST = 6 << 12 };
    static int ones[MOST], result[MOST];
    for (int i = 0; i < MOST; i++)
        ones[i] = 1;
    MPI_Op user;
    MPI_Op_create(combine_rows, 1, &user);
    redop_op *op;
    EXPECT_OK(redop_wrap(user, &op));
    for (int count = 6; count <= MOST; count *= 4) {
        EXPECT_OK(trial_call(count % 5 == 1 ? IALLREDUCE : ALLREDUCE, ones, result, count, MPI_INT,
                             op, 0, MPI_COMM_WORLD));
        for (int i = 0; i < count; i++)
            EXPECT(result[i] == (i % 6 < 5 ? world_size : 1), "%d ints: wrong at %d", count, i);
    }
    redop_free(&op);
    MPI_Op_free(&user);
}

static int need_padding(const void *in, void *inout, size_t count, MPI_Datatype type, void *bytes)
{
    (void)type;
    memcpy(inout, in, count * *(size_t *)bytes);
    return 0;
}

/* AddressSanitizer sees an operand that ends with its last field. */
TEST(a_closure_may_assign_whole_structs)
{
    for (int pairs = 1; pairs < 10000; pairs *= 5000) {
        size_t bytes = 16 * (size_t)pairs;
        MPI_Datatype type;
        MPI_Type_contiguous(pairs, MPI_DOUBLE_INT, &type);
        MPI_Type_commit(&type);
        char *buffer = memset(malloc(bytes), 1 + world_rank, bytes);
        redop_op *op;
        EXPECT_OK(redop_create(need_padding, &bytes, NULL, 0, &op));
        EXPECT_OK(redop_allreduce(MPI_IN_PLACE, buffer, 1, type, op, MPI_COMM_WORLD));
        for (size_t i = 0; i < bytes; i++)
            EXPECT(buffer[i] == (i % 16 < 12 ? 1 : 1 + world_rank), "byte %zu", i);
        redop_free(&op);
        free(buffer);
        MPI_Type_free(&type);
    }
}
