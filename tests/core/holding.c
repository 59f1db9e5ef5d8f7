/* An op that is freed goes on serving the requests that use it, and ends after them. Two ranks. */
#include "persistent.h"
#include "tracked.h"

#include <stdbool.h>

enum kind { REDUCE, ALLREDUCE, SCATTER, SCATTER_BLOCK, SCAN, KINDS };
enum { LONG = 70001 };

static int ones[2 * LONG], sums[2 * LONG], shares[2];

#define POST(blocking, nonblocking, ...)                                                           \
    (persistent                                                                                    \
         ? PERSISTENT(blocking)(ones, sums, __VA_ARGS__, MPI_COMM_WORLD, MPI_INFO_NULL, &request)  \
         : MPI_##nonblocking(ones, sums, __VA_ARGS__, MPI_COMM_WORLD, &request))

static MPI_Request post(enum kind kind, bool persistent, int count, const tracked *t)
{
    MPI_Request request;
    MPI_Op op = redop_mpi_op(t->op);
    for (int i = 0; i < 2 * count; i++)
        ones[i] = 1;
    sums[0] = sums[count - 1] = 0;
    shares[0] = shares[1] = count;
    if (kind == REDUCE)
        POST(Reduce, Ireduce, count, MPI_INT, op, 1);
    else if (kind == ALLREDUCE)
        POST(Allreduce, Iallreduce, count, MPI_INT, op);
    else if (kind == SCATTER)
        POST(Reduce_scatter, Ireduce_scatter, shares, MPI_INT, op);
    else if (kind == SCATTER_BLOCK)
        POST(Reduce_scatter_block, Ireduce_scatter_block, count, MPI_INT, op);
    else
        POST(Scan, Iscan, count, MPI_INT, op);
    return request;
}

static void expect_sums(enum kind kind, int count, int bias)
{
    if (world_rank == 1 || (kind != REDUCE && kind != SCAN))
        EXPECT(sums[0] == 2 + bias && sums[count - 1] == 2 + bias, "kind %d, count %d: %d, not %d",
               kind, count, sums[0], 2 + bias);
}

/* Each rank in turn starts first, and frees its op before the other has sent anything. */
static void free_while_pending(enum kind kind, int count, int first)
{
    static tracked t, next;
    EXPECT_OK(tracked_create(&t, 10));
    if (world_rank != first)
        MPI_Recv(NULL, 0, MPI_INT, first, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Request request = post(kind, false, count, &t);
    EXPECT_OK(redop_free(&t.op));
    EXPECT_OK(tracked_create(&next, 500));
    if (world_rank == first)
        MPI_Send(NULL, 0, MPI_INT, 1 - first, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_sums(kind, count, 10);
    EXPECT_OK(redop_free(&next.op));
    EXPECT(t.frees == 1, "kind %d, count %d: released %d times", kind, count, t.frees);
}

TEST(each_nonblocking_reduction_outlives_redop_free)
{
    for (enum kind kind = 0; kind < KINDS; kind++) {
        for (int first = 0; first < 2; first++) {
            free_while_pending(kind, 1, first);
            free_while_pending(kind, LONG, first);
        }
    }
}

static void free_before_starting(enum kind kind, int count)
{
    static tracked t, next;
    EXPECT_OK(tracked_create(&t, 7));
    MPI_Request request = post(kind, true, count, &t);
    EXPECT_OK(redop_free(&t.op));
    for (int round = 0; round < 3; round++) {
        EXPECT_OK(tracked_create(&next, 500));
        sums[0] = sums[count - 1] = 0;
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect_sums(kind, count, 7);
        EXPECT_OK(redop_free(&next.op));
        EXPECT(world_rank == 0 || t.frees == 0, "kind %d: released while in use", kind);
    }
    MPI_Request_free(&request);
    create_and_free_another();
    EXPECT(t.frees == 1, "kind %d, count %d: released %d times", kind, count, t.frees);
}

TEST(each_persistent_reduction_outlives_redop_free)
{
    for (enum kind kind = 0; kind < KINDS; kind++) {
        free_before_starting(kind, 1);
        free_before_starting(kind, LONG);
    }
}

/* Requests come and go at random, so their handles pass from one op to another. */
TEST(an_op_ends_with_the_last_of_its_persistent_requests)
{
    enum { OPS = 5, REQUESTS = 150 };
    static tracked ops[OPS];
    MPI_Request requests[REQUESTS];
    int op_of[REQUESTS], users[OPS] = {0};
    uint64_t seed = 1;
    for (int i = 0; i < OPS; i++)
        EXPECT_OK(tracked_create(&ops[i], i));
    for (int step = 0; step < 4 * REQUESTS; step++) {
        int i = step < REQUESTS ? step : (int)(harness_random(&seed) % REQUESTS);
        if (step >= REQUESTS) {
            MPI_Request_free(&requests[i]);
            users[op_of[i]]--;
        }
        op_of[i] = (int)(harness_random(&seed) % OPS);
        users[op_of[i]]++;
        requests[i] = post(ALLREDUCE, true, 1, &ops[op_of[i]]);
    }
    for (int i = 0; i < OPS; i++)
        EXPECT_OK(redop_free(&ops[i].op));
    for (int i = 0; i < REQUESTS; i++) {
        MPI_Start(&requests[i]);
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        expect_sums(ALLREDUCE, 1, op_of[i]);
        MPI_Request_free(&requests[i]);
        users[op_of[i]]--;
        create_and_free_another();
        for (int j = 0; j < OPS; j++)
            EXPECT(ops[j].frees == (users[j] == 0),
                   "op %d, with %d requests, was released %d times", j, users[j], ops[j].frees);
    }
}

TEST(an_op_whose_requests_are_freed_is_released_inside_redop_free)
{
    tracked t;
    EXPECT_OK(tracked_create(&t, 0));
    MPI_Request request = post(ALLREDUCE, true, 1, &t);
    MPI_Request_free(&request);
    EXPECT_OK(redop_free(&t.op));
    ck_assert_int_eq(t.frees, 1);
}

TEST(held_ops_give_their_thunks_back)
{
    enum { THUNKS = 1024 };
    static tracked ops[2];
    setenv("REDOP_TRAMPOLINE", "static", 1);
    for (int i = 0; i < THUNKS + 50; i++) {
        for (int persistent = 0; persistent < 2; persistent++) {
            EXPECT_OK(tracked_create(&ops[persistent], i));
            MPI_Request request = post(ALLREDUCE, persistent, 1, &ops[persistent]);
            EXPECT_OK(redop_free(&ops[persistent].op));
            if (persistent)
                MPI_Start(&request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            expect_sums(ALLREDUCE, 1, i);
            if (persistent)
                MPI_Request_free(&request);
        }
    }
    create_and_free_another();
    unsetenv("REDOP_TRAMPOLINE");
}
