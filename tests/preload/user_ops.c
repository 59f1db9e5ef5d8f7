/* Functions that lean on how the MPIs call them. Every expected value is worked out here. */
#include "spy.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 1 << 16, WHOLE_BYTES = 64 << 10 };
static _Alignas(16) int sent[MOST_WORDS], recv[MOST_WORDS];

static int sum_of_ranks(void)
{
    return world_size * (world_size - 1) / 2;
}

static void number_by_rank(void)
{
    for (int i = 0; i < MOST_WORDS; i++) {
        sent[i] = i + world_rank;
        recv[i] = -1;
    }
}

static reduction of_ints(collective which, int count, MPI_Op op)
{
    return (reduction){which, sent, recv, count, MPI_INT, op, world_size - 1, MPI_COMM_WORLD};
}

static bool has_result(reduction call)
{
    return call.collective != REDUCE || call.root == world_rank;
}

static void add_in_the_input(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    EXPECT(((uintptr_t)in | (uintptr_t)inout) % 16 == 0, "operands at %p and %p", in, inout);
    for (int i = 0; i < *count; i++)
        ((int *)in)[i] += ((int *)inout)[i];
    memcpy(inout, in, (size_t)*count * sizeof(int));
}

TEST(a_function_may_write_to_its_input)
{
    MPI_Op op;
    MPI_Op_create(add_in_the_input, true, &op);
    for (int count = 1; count * sizeof(int) <= WHOLE_BYTES; count = 3 * count + 2) {
        for (collective which = REDUCE; which <= ALLREDUCE; which++) {
            number_by_rank();
            reduction call = of_ints(which, count, op);
            EXPECT(call_seen(call) == MPI_SUCCESS && !went_to_mpi(), "%d went to the MPI", count);
            for (int i = 0; i < count; i++)
                EXPECT(sent[i] == i + world_rank &&
                           (!has_result(call) || recv[i] == i * world_size + sum_of_ranks()),
                       "[%d] of %d: sent %d, got %d", i, count, sent[i], recv[i]);
        }
    }
    MPI_Op_free(&op);
}

/* The first word is a maximum, and all others are sums. */
static void combine_with_heading(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    int *left = in, *right = inout;
    right[0] = left[0] > right[0] ? left[0] : right[0];
    for (int i = 1; i < *count; i++)
        right[i] += left[i];
}

TEST(a_function_gets_the_whole_buffer)
{
    MPI_Op op;
    MPI_Op_create(combine_with_heading, false, &op);
    const int most = WHOLE_BYTES / sizeof(int), counts[] = {2, 700, 5000, most, most + 1};
    for (size_t c = 0; c < sizeof counts / sizeof *counts; c++) {
        for (collective which = REDUCE; which <= ALLREDUCE; which++) {
            number_by_rank();
            reduction call = of_ints(which, counts[c], op);
            EXPECT(call_seen(call) == MPI_SUCCESS && went_to_mpi() == (counts[c] > most),
                   "%d took the wrong path", counts[c]);
            for (int i = 0; i < counts[c] && has_result(call); i++)
                EXPECT(recv[i] == (i ? i * world_size + sum_of_ranks() : world_size - 1),
                       "[%d] of %d is %d", i, counts[c], recv[i]);
        }
    }
    MPI_Op_free(&op);
}

/* Where this rank keeps the two words of element 0, and how far it is to the next, in words. */
static struct layout {
    ptrdiff_t first, second, stride;
} own;

static int *word_at(const void *buffer, ptrdiff_t index)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (int *)((uintptr_t)buffer + (uintptr_t)index * sizeof(int));
}

static int add_pairs(const void *in, void *inout, size_t count, MPI_Datatype type, void *unused)
{
    (void)type, (void)unused;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++) {
        *word_at(inout, i * own.stride + own.first) += *word_at(in, i * own.stride + own.first);
        *word_at(inout, i * own.stride + own.second) += *word_at(in, i * own.stride + own.second);
    }
    return 0;
}

static void add_pairs_plainly(void *in, void *inout, int *count, MPI_Datatype *type)
{
    add_pairs(in, inout, (size_t)*count, *type, NULL);
}

static MPI_Datatype own_type(void)
{
    const MPI_Aint word = sizeof(int), places[] = {own.first * word, own.second * word};
    MPI_Datatype loose, type;
    MPI_Type_create_hindexed_block(2, 1, places, MPI_INT, &loose);
    MPI_Type_create_resized(loose, 0, own.stride * word, &type);
    MPI_Type_free(&loose);
    MPI_Type_commit(&type);
    return type;
}

/* Returns whether redop took the call. origin is in recv, or is MPI_BOTTOM for a call in place. */
static bool sum_pairs(collective which, int count, MPI_Op op, int *origin)
{
    static int expected[MOST_WORDS];
    reduction call = of_ints(which, count, op);
    int *input = origin ? sent + (origin - recv) : NULL;
    int first = which == SCATTER ? world_rank * count : 0;
    number_by_rank();
    for (int i = 0; i < count * (which == SCATTER ? world_size : 1); i++) {
        *word_at(input, i * own.stride + own.first) = i + world_rank;
        *word_at(input, i * own.stride + own.second) = -7 * i;
    }
    memcpy(expected, recv, sizeof recv);
    for (int i = 0; i < count && has_result(call); i++) {
        expected[word_at(origin, i * own.stride + own.first) - recv] =
            (first + i) * world_size + sum_of_ranks();
        expected[word_at(origin, i * own.stride + own.second) - recv] =
            -7 * (first + i) * world_size;
    }
    call.send = origin ? input : MPI_IN_PLACE;
    call.recv = origin;
    call.type = own_type();
    EXPECT(call_seen(call) == MPI_SUCCESS && memcmp(recv, expected, sizeof recv) == 0,
           "collective %d of %d, words %td and %td of %td", which, count, own.first, own.second,
           own.stride);
    MPI_Type_free(&call.type);
    return !went_to_mpi();
}

static const struct layout packed = {0, 1, 2};

TEST(layouts_may_differ_between_ranks)
{
    MPI_Op op;
    MPI_Op_create(add_pairs_plainly, true, &op);
    const struct layout odd[] = {{1, 0, 2}, {0, 2, 3}, {0, 20000, 1}, {-9, -3, 4}, {0, 1, -2}};
    enum { ODD_COUNT = sizeof odd / sizeof *odd };
    for (int turn = 0; turn < 2 * ODD_COUNT; turn++) {
        own = (world_rank + turn) % 2 ? odd[(turn / 2 + world_rank / 2) % ODD_COUNT] : packed;
        for (int count = 1; count <= 4000; count += 1333)
            for (collective which = REDUCE; which <= ALLREDUCE; which++)
                ck_assert(sum_pairs(which, count, op, recv + 10000));
    }
    ptrdiff_t address = (ptrdiff_t)((uintptr_t)recv / sizeof(int));
    own = world_rank ? packed : (struct layout){address + 5, address, 7};
    ck_assert(sum_pairs(ALLREDUCE, 3, op, world_rank ? recv : NULL));
    MPI_Op_free(&op);
}

TEST(redops_own_ops_are_taken_at_any_length)
{
    enum { COUNT = 9000, BLOCK = 3000 };
    redop_op *made;
    EXPECT_OK(redop_create(add_pairs, NULL, NULL, REDOP_COMMUTES, &made));
    MPI_Op op = redop_mpi_op(made), plain;
    for (int padded = 0; padded < 2; padded++) {
        own = padded ? (struct layout){0, 2, 3} : packed;
        for (collective which = 0; which < COLLECTIVE_COUNT; which++)
            ck_assert(sum_pairs(which, which == SCATTER ? BLOCK : COUNT, op, recv));
    }

    /* One rank differs from the others, in its layout and then in its op. Cutting up the first
     * would give wrong sums. It is short, since MPICH 5 itself does so with a long one. */
    own = world_rank == 1 ? (struct layout){1, 0, 2} : packed;
    ck_assert(sum_pairs(ALLREDUCE, BLOCK, op, recv));
    own = packed;
    MPI_Op_create(add_pairs_plainly, true, &plain);
    op = world_rank == 1 ? plain : op;
    ck_assert(sum_pairs(ALLREDUCE, BLOCK, op, recv) && !sum_pairs(ALLREDUCE, COUNT, op, recv));
    MPI_Op_free(&plain);

    /* The next op is likely to get the freed one's handle. */
    EXPECT_OK(redop_free(&made));
    MPI_Op_create(add_pairs_plainly, true, &plain);
    ck_assert(!sum_pairs(ALLREDUCE, COUNT, plain, recv));
    MPI_Op_free(&plain);
}

static struct {
    MPI_Op op, next_op;
    MPI_Datatype type;
    bool type_is_gone;
} in_use;

static void spoil(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)count, (void)type;
    *(int *)inout = -1;
}

static void *free_both(void *unused)
{
    if (in_use.op != MPI_OP_NULL) {
        MPI_Op_free(&in_use.op);
        MPI_Type_free(&in_use.type);
    }
    return unused;
}

/* A second thread frees them where the thread level allows one. */
static void add_and_free(void *in, void *inout, int *count, MPI_Datatype *type)
{
    pthread_t thread;
    if (getenv("TEST_THREADS") && pthread_create(&thread, NULL, free_both, NULL) == 0)
        pthread_join(thread, NULL);
    free_both(NULL);
    if (in_use.next_op == MPI_OP_NULL && !getenv("TEST_THREADS"))
        MPI_Op_create(spoil, true, &in_use.next_op);
    EXPECT(!in_use.type_is_gone, "the datatype has gone under the function");
    add_pairs_plainly(in, inout, count, type);
}

static int note_gone(MPI_Datatype type, int key, void *value, void *unused)
{
    (void)type, (void)key, (void)value, (void)unused;
    in_use.type_is_gone = true;
    return MPI_SUCCESS;
}

TEST(an_op_and_a_datatype_may_be_freed_while_in_use)
{
    int key;
    own = (struct layout){0, 2, 3};
    in_use.type = own_type();
    in_use.next_op = MPI_OP_NULL;
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, note_gone, &key, NULL);
    MPI_Type_set_attr(in_use.type, key, NULL);
    MPI_Op_create(add_and_free, true, &in_use.op);
    number_by_rank();
    reduction call = of_ints(ALLREDUCE, 2, in_use.op);
    call.type = in_use.type;
    ck_assert(call_seen(call) == MPI_SUCCESS && !went_to_mpi());
    ck_assert(recv[0] == sum_of_ranks() && recv[5] == 5 * world_size + sum_of_ranks());
    free_both(NULL);
    ck_assert(in_use.type_is_gone);
    if (in_use.next_op != MPI_OP_NULL)
        MPI_Op_free(&in_use.next_op);
    MPI_Type_free_keyval(&key);
}
