/* Nonblocking and persistent reductions: their order, their progress and what they hold. */
#include "trial.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const layouts[] = {"", "REDOP_NODE_SIZE=1", "REDOP_NODE_SIZE=2"};
enum { LAYOUTS = sizeof layouts / sizeof *layouts, TAG = 5 };

/* An allreduce of affine maps, or with a root, a reduce. */
struct pending {
    size_t count;
    int root;
    uint64_t seed;
    uint32_t *words;
};

static struct pending prepare(size_t count, int root, uint64_t seed)
{
    struct pending pending = {count, root, seed, malloc(16 * count + 1)};
    for (size_t i = 0; i < 2 * count; i++)
        pending.words[i] = trial_input(seed, world_rank, i);
    return pending;
}

static redop_request *start(const struct pending *pending, redop_op *op, MPI_Comm comm)
{
    redop_request *request = NULL;
    uint32_t *send = pending->words, *recv = send + 2 * pending->count;
    MPI_Count count = (MPI_Count)pending->count;
    EXPECT_OK(
        pending->root < 0
            ? redop_iallreduce(send, recv, count, MPI_UINT64_T, op, comm, &request)
            : redop_ireduce(send, recv, count, MPI_UINT64_T, op, pending->root, comm, &request));
    return request;
}

static void verify(const struct pending *pending)
{
    size_t words = 2 * pending->count;
    trial_reference(AFFINE_KERNEL, pending->seed, world_size, 0, words, pending->words);
    EXPECT((pending->root >= 0 && pending->root != world_rank) ||
               memcmp(pending->words, pending->words + words, 4 * words) == 0,
           "wrong result: count %zu, root %d", pending->count, pending->root);
    free(pending->words);
}

static redop_op *affine_op(void)
{
    MPI_Datatype type;
    return trial_make_op(AFFINE_CLOSURE, 0, &type);
}

/* Each rank starts only after the one before it has, so a start that waited would never return. */
static void start_in_turn(const struct pending *pendings, int count, redop_op *op, MPI_Comm comm,
                          redop_request **requests)
{
    if (world_rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, world_rank - 1, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++)
        requests[i] = start(&pendings[i], op, comm);
    if (world_rank + 1 < world_size)
        MPI_Send(NULL, 0, MPI_INT, world_rank + 1, TAG, MPI_COMM_WORLD);
}

TEST(a_start_waits_for_nobody_even_as_a_first_call)
{
    enum { MANY = 40 };
    redop_op *op = affine_op();
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int round = 0; round < 3; round++) {
        struct pending pendings[MANY];
        redop_request *requests[MANY];
        for (int i = 0; i < MANY; i++)
            pendings[i] = prepare(i % 13 == 12 ? 200000 : (size_t)i * 9,
                                  i % 3 ? -1 : i % world_size, (uint64_t)i);
        start_in_turn(pendings, MANY, op, comm, requests);
        EXPECT_OK(redop_waitall(MANY, requests));
        for (int i = 0; i < MANY; i++) {
            ck_assert(requests[i] == NULL);
            verify(&pendings[i]);
        }
    }
    MPI_Comm_free(&comm);
    redop_free(&op);
}

#ifdef OPEN_MPI
TEST(nonblocking_calls_alone_bring_a_communicator_to_full_speed)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    setenv("REDOP_VERBOSE", "1", 1);
    expect_way(&(struct trial){.collective = IALLREDUCE, .count = 3}, comm, "the MPI's own");
    unsetenv("REDOP_VERBOSE");
    MPI_Barrier(comm);
    expect_way(&(struct trial){.collective = IALLREDUCE, .count = 4}, comm, "node:");
    MPI_Comm_free(&comm);
}
#endif

TEST(a_rank_that_blocks_in_mpi_after_starting_holds_nobody_up)
{
    redop_op *op = affine_op();
    for (int layout = 0; layout <= LAYOUTS; layout++) {
        MPI_Comm comm;
        if (layout < LAYOUTS)
            comm = comm_with(MPI_COMM_WORLD, layouts[layout]);
        else
            MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        for (int i = 0; i < 12; i++) {
            struct pending pending = prepare(i % 3 == 0   ? 1
                                             : i % 3 == 1 ? 200
                                                          : 300000,
                                             i % 2 ? -1 : 0, 3);
            redop_request *request = NULL;
            uint32_t *recv = pending.words + 2 * pending.count;
            MPI_Count count = (MPI_Count)pending.count;
            if (i < 6)
                request = start(&pending, op, comm);
            else if (pending.root < 0)
                EXPECT_OK(redop_allreduce_init(pending.words, recv, count, MPI_UINT64_T, op, comm,
                                               &request));
            else
                EXPECT_OK(redop_reduce_init(pending.words, recv, count, MPI_UINT64_T, op, 0, comm,
                                            &request));
            if (i >= 6)
                EXPECT_OK(redop_start(request));
            if (world_rank > 0)
                MPI_Recv(NULL, 0, MPI_INT, 0, TAG, comm, MPI_STATUS_IGNORE);
            EXPECT_OK(redop_wait(&request));
            for (int rank = 1; rank < world_size && world_rank == 0; rank++)
                MPI_Send(NULL, 0, MPI_INT, rank, TAG, comm);
            EXPECT_OK(redop_request_free(&request));
            verify(&pending);
        }
        MPI_Comm_free(&comm);
    }
    redop_free(&op);
}

TEST(requests_finish_in_any_order_with_blocking_calls_between)
{
    enum { MANY = 24 };
    redop_op *op = affine_op();
    uint64_t shared = 9, own = (uint64_t)world_rank;
    for (int round = 0; round < 4 * LAYOUTS; round++) {
        MPI_Comm comms[2] = {comm_with(MPI_COMM_WORLD, layouts[round % LAYOUTS])};
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
        struct pending pendings[MANY];
        redop_request *requests[MANY];
        for (int i = 0; i < MANY; i++) {
            size_t count = harness_random(&shared) % ((size_t)1 << harness_random(&shared) % 16);
            pendings[i] = prepare(
                count, (int)(harness_random(&shared) % (uint64_t)(world_size + 1)) - 1, shared);
            MPI_Comm comm = comms[harness_random(&shared) % 2];
            requests[i] = start(&pendings[i], op, comm);
            if (harness_random(&shared) % 12 == 0)
                trial_run(&(struct trial){.collective = i % IREDUCE, .count = count / 8}, comm);
            int done;
            if (harness_random(&own) % 3 == 0)
                EXPECT_OK(redop_test(&requests[harness_random(&own) % (uint64_t)(i + 1)], &done));
            if (harness_random(&own) % 8 == 0)
                usleep(200);
        }
        for (int i = 0, first = (int)(harness_random(&own) % MANY); i < MANY; i++) {
            int which = (first + 7 * i) % MANY;
            for (int done = 0; !done && which % 4 == 0; sched_yield())
                EXPECT_OK(redop_test(&requests[which], &done));
            EXPECT_OK(redop_wait(&requests[which]));
            verify(&pendings[which]);
        }
        MPI_Comm_free(&comms[0]);
        MPI_Comm_free(&comms[1]);
    }
    redop_free(&op);
}

TEST(persistent_requests_start_again_and_in_any_order)
{
    enum { MANY = 3 };
    static const size_t counts[MANY] = {2, 2, 30000};
    redop_op *op = affine_op();
    struct pending pendings[MANY];
    redop_request *requests[MANY];
    uint32_t *buffers[MANY];
    for (int i = 0; i < MANY; i++) {
        buffers[i] = malloc(16 * counts[i]);
        EXPECT_OK(redop_allreduce_init(buffers[i], buffers[i] + 2 * counts[i], (MPI_Count)counts[i],
                                       MPI_UINT64_T, op, MPI_COMM_WORLD, &requests[i]));
    }
    for (int round = 0; round < 20; round++) {
        for (int turn = 0; turn < MANY; turn++) {
            int i = (turn + world_rank * round) % MANY;
            pendings[i] = prepare(counts[i], -1, (uint64_t)round * MANY + (uint64_t)i);
            memcpy(buffers[i], pendings[i].words, 8 * counts[i]);
            EXPECT_OK(redop_start(requests[i]));
        }
        EXPECT_OK(redop_waitall(MANY, requests));
        for (int i = 0; i < MANY; i++) {
            memcpy(pendings[i].words, buffers[i], 16 * counts[i]);
            verify(&pendings[i]);
        }
    }
    for (int i = 0; i < MANY; i++) {
        EXPECT_OK(redop_request_free(&requests[i]));
        free(buffers[i]);
    }
    redop_free(&op);
}

struct held {
    MPI_Datatype type;
    bool is_freed;
};

static int add_triples(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    const struct held *held = data;
    int size = 0;
    MPI_Type_size(type, &size);
    for (size_t i = 0; i < 3 * count; i++)
        ((int *)inout)[i] += ((const int *)in)[i];
    return held->is_freed || type != held->type || size != sizeof(int[3]);
}

static void note_free(void *data)
{
    ((struct held *)data)->is_freed = true;
}

TEST(a_request_holds_its_op_datatype_and_communicator)
{
    enum { COUNT = 5000 };
    static int values[3 * COUNT];
    static struct held helds[2 * LAYOUTS];
    for (int i = 0; i < 2 * LAYOUTS; i++) {
        struct held *held = &helds[i];
        bool persists = i % 2;
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, layouts[i / 2]);
        MPI_Datatype type, other;
        MPI_Type_contiguous(3, MPI_INT, &type);
        MPI_Type_commit(&type);
        held->type = type;
        redop_op *op;
        redop_request *request;
        EXPECT_OK(redop_create(add_triples, held, note_free, REDOP_COMMUTES, &op));
        for (int j = 0; j < 3 * COUNT; j++)
            values[j] = j;
        if (world_rank == 0)
            usleep(3000);
        EXPECT_OK((persists ? redop_allreduce_init : redop_iallreduce)(MPI_IN_PLACE, values, COUNT,
                                                                       type, op, comm, &request));
        EXPECT_OK(redop_free(&op));
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
        MPI_Type_contiguous(7, MPI_CHAR, &other);
        if (persists)
            EXPECT_OK(redop_start(request));
        ck_assert(!held->is_freed);
        EXPECT_OK(redop_wait(&request));
        EXPECT_OK(redop_request_free(&request));
        ck_assert(held->is_freed);
        for (int j = 0; j < 3 * COUNT; j++)
            EXPECT(values[j] == j * world_size, "wrong at %d", j);
        MPI_Type_free(&other);
    }
}

TEST(misuse_of_a_request_is_refused)
{
    redop_op *op = affine_op();
    redop_request *request = NULL;
    uint64_t value = 1;
    int done = 0;
    MPI_Comm world = MPI_COMM_WORLD;
    EXPECT_ERROR(redop_iallreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, op, world, NULL),
                 REDOP_ERR_ARG, "request is NULL");
    EXPECT_ERROR(redop_ireduce(&value, &done, 1, MPI_UINT64_T, op, -3, world, &request),
                 REDOP_ERR_ARG, "redop_ireduce: root is -3");
    EXPECT_ERROR(redop_allreduce_init(NULL, &value, 1, MPI_UINT64_T, op, world, &request),
                 REDOP_ERR_ARG, "send is NULL");
    EXPECT_ERROR(redop_start(NULL), REDOP_ERR_ARG, "request is NULL");
    EXPECT_ERROR(redop_wait(NULL), REDOP_ERR_ARG, "request is NULL");
    EXPECT_ERROR(redop_test(&request, NULL), REDOP_ERR_ARG, "done is NULL");
    EXPECT_ERROR(redop_waitall(-1, &request), REDOP_ERR_ARG, "negative");
    EXPECT_OK(redop_test(&request, &done));
    ck_assert(done && !request);

    EXPECT_OK(redop_iallreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, op, world, &request));
    EXPECT_ERROR(redop_start(request), REDOP_ERR_ARG, "not persistent");
    EXPECT_ERROR(redop_request_free(&request), REDOP_ERR_STATE, "is active");
    EXPECT_OK(redop_wait(&request));

    EXPECT_OK(redop_allreduce_init(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, op, world, &request));
    EXPECT_OK(redop_wait(&request));
    EXPECT_OK(redop_start(request));
    EXPECT_ERROR(redop_start(request), REDOP_ERR_STATE, "is active");
    EXPECT_ERROR(redop_request_free(&request), REDOP_ERR_STATE, "is active");
    EXPECT_OK(redop_wait(&request));
    EXPECT_OK(redop_request_free(&request));
    ck_assert(!request);
    redop_free(&op);
}
