/* MPI_Iallreduce and MPI_Ireduce, which only Open MPI gives up. A broken rule hangs these tests. */
#include "spy.h"

#include <stdlib.h>

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */

#ifdef OPEN_MPI
static const bool are_taken = true;
#else
static const bool are_taken = false;
#endif

enum { LONG = 200000, MANY = 12, EVERYONE = -1 };
static int sent[LONG], results[MANY][LONG];

static bool start(int *recv, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm,
                  MPI_Request *request)
{
    recv[0] = recv[count - 1] = -1;
    watch_for(sent, recv, comm);
    if (root == EVERYONE)
        MPI_Iallreduce(sent, recv, count, type, op, comm, request);
    else
        MPI_Ireduce(sent, recv, count, type, op, root, comm, request);
    return !went_to_mpi();
}

static MPI_Comm prepare(void)
{
    for (int i = 0; i < LONG; i++)
        sent[i] = i + world_rank;
    return earned_communicator();
}

static void expect_sums(const int *recv, int count)
{
    for (int i = 0; i < count; i++)
        EXPECT(recv[i] == i * world_size + world_size * (world_size - 1) / 2, "[%d] of %d is %d", i,
               count, recv[i]);
}

static void finish(int way, MPI_Request requests[MANY])
{
    int done = 0, index, indices[MANY];
    MPI_Status statuses[MANY];
    for (int i = 0; i < MANY && way == 0; i++)
        MPI_Wait(&requests[world_rank % 2 ? MANY - 1 - i : i], MPI_STATUS_IGNORE);
    for (int i = 0; i < MANY && way == 1; i++)
        MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
    while (way == 2 && done != MPI_UNDEFINED)
        MPI_Testsome(MANY, requests, &done, indices, statuses);
    while (way == 3 && !done)
        MPI_Request_get_status(requests[MANY - 1], &done, MPI_STATUS_IGNORE);
    if (way == 3)
        ck_assert(MPI_Waitall(MANY, requests, statuses) == MPI_SUCCESS);
}

TEST(many_requests_end_in_any_order)
{
    MPI_Comm comm = prepare();
    const int counts[] = {1, LONG, 700};
    for (int way = 0; way < 4; way++) {
        MPI_Request requests[MANY];
        for (int i = 0; i < MANY; i++) {
            int root = i % 2 ? way % world_size : EVERYONE;
            ck_assert(start(results[i], counts[i % 3], MPI_INT, MPI_SUM, root, comm,
                            &requests[i]) == are_taken);
            ck_assert(i != MANY / 2 || sum_is_fast(comm, 3));
        }
        finish(way, requests);
        for (int i = 0; i < MANY; i++) {
            ck_assert(requests[i] == MPI_REQUEST_NULL);
            if (i % 2 == 0 || world_rank == way % world_size)
                expect_sums(results[i], counts[i % 3]);
        }
    }
    MPI_Comm_free(&comm);
}

/* Rank 1 starts only once rank 0 has, and rank 0 then blocks until rank 1 has its result. */
static bool start_and_block(MPI_Comm comm)
{
    MPI_Request request;
    if (world_rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
    bool is_taken = start(results[0], LONG, MPI_INT, MPI_SUM, EVERYONE, comm, &request);
    if (world_rank == 0)
        MPI_Sendrecv(NULL, 0, MPI_INT, 1, 0, NULL, 0, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (world_rank == 1)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, comm);
    expect_sums(results[0], LONG);
    return is_taken;
}

/* The third start on a new communicator begins its set-up, which a free or a blocking call may
 * meet at any stage. */
TEST(a_rank_that_has_started_holds_nobody_up)
{
    MPI_Comm comm = prepare(), fresh;
    ck_assert(start_and_block(comm) == are_taken);
    for (int round = 0; round < 6; round++) {
        MPI_Comm_dup(comm, &fresh);
        for (int i = 0; i < 3 + round / 2; i++)
            ck_assert(!start_and_block(fresh) || i >= 3);
        ck_assert(round % 2 || (sum_is_fast(fresh, 1) && start_and_block(fresh) == are_taken));
        MPI_Comm_free(&fresh);
    }
    MPI_Comm_free(&comm);
}

TEST(starts_alone_set_up_a_node_unless_a_rank_objects)
{
    MPI_Comm comm = prepare(), fresh;
    for (int objects = 0; objects < 2; objects++) {
        MPI_Comm_dup(comm, &fresh);
        if (objects && world_rank == 1)
            setenv("MV2_USE_CUDA", "1", true);
        bool is_taken = false;
        for (int i = 0; i < 10; i++)
            is_taken = start_and_block(fresh);
        ck_assert(is_taken == (are_taken && !objects) && sum_is_fast(fresh, 1) == !objects);
        unsetenv("MV2_USE_CUDA");
        MPI_Comm_free(&fresh);
    }
    MPI_Comm_free(&comm);
}

static void add_swapped_pairs(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int size;
    MPI_Type_size(*type, &size);
    for (int i = 0; i < *count * size / (int)sizeof(int); i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

TEST(all_that_a_request_uses_may_be_freed)
{
    MPI_Comm comm = prepare();
    MPI_Op op;
    MPI_Datatype type;
    MPI_Op_create(add_swapped_pairs, true, &op);
    MPI_Type_create_indexed_block(2, 1, (int[]){1, 0}, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Request request;
    if (world_rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ck_assert(start(results[0], 50, type, op, EVERYONE, comm, &request) == are_taken);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    if (world_rank == 0)
        MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_sums(results[0], 100);
}

#ifdef OPEN_MPI
TEST(a_freed_request_still_ends_and_a_failed_one_says_so)
{
    MPI_Comm comm = prepare();
    MPI_Request request;
    ck_assert(start(results[0], LONG, MPI_INT, MPI_SUM, EVERYONE, comm, &request));
    MPI_Request_free(&request);
    ck_assert(sum_is_fast(comm, 1));
    expect_sums(results[0], LONG);

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, errors_return());
    ck_assert(start(results[0], world_rank ? 1 : 2, MPI_INT, MPI_SUM, EVERYONE, comm, &request));
    ck_assert_int_eq(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_free(&comm);
}
#endif

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
