/* When a communicator takes the fast path. A rank that chose alone would hang these tests. */
#include "spy.h"

#include <pthread.h>
#include <stdlib.h>

static bool gpu_aware;

/* Stands in for a CUDA-aware MPI's answer. */
int MPIX_Query_cuda_support(void)
{
    return gpu_aware;
}

static MPI_Comm duplicate(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    return comm;
}

static int sum_one_on_delete(MPI_Comm comm, int key, void *slow_calls, void *unused)
{
    (void)key, (void)unused;
    *(int *)slow_calls += !sum_is_fast(comm, 1);
    return MPI_SUCCESS;
}

/* The layer does not see this free. The callback runs before the team goes. */
TEST(a_communicator_earns_its_team_by_calls_and_keeps_it_to_the_end)
{
    MPI_Comm comm = duplicate();
    int key, slow_calls = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sum_one_on_delete, &key, NULL);
    for (int i = 1; i <= CALLS_TO_EARN + 2; i++)
        EXPECT(sum_is_fast(comm, 1) == (i >= CALLS_TO_EARN), "call %d", i);
    MPI_Comm_set_attr(comm, key, &slow_calls);
    MPI_OWN(PMPI_Comm_free)(&comm);
    ck_assert_int_eq(slow_calls, 0);
    MPI_Comm_free_keyval(&key);
}

TEST(a_handle_that_comes_back_starts_afresh)
{
    for (int way = 0; way < 3; way++) {
        MPI_Comm comm = duplicate();
        ck_assert(!sum_is_fast(comm, DOUBLES_TO_EARN / 2));
        if (way == 1)
            ck_assert(sum_is_fast(comm, DOUBLES_TO_EARN / 2));
        /* Only some ranks' frees are seen. */
        (way == 2     ? MPI_Comm_disconnect
         : world_rank ? MPI_Comm_free
                      : MPI_OWN(PMPI_Comm_free))(&comm);
    }
}

/* Among this many, some very likely share a place in the layer's cache. */
TEST(many_communicators_keep_their_own_counts)
{
    enum { COUNT = 40 };
    MPI_Comm comms[COUNT];
    for (int i = 0; i < COUNT; i++)
        comms[i] = duplicate();
    for (int i = 0; i < 2 * COUNT; i++)
        EXPECT(!sum_is_fast(comms[i % COUNT], 1) && sum_is_fast(MPI_COMM_WORLD, 1), "call %d", i);
    for (int i = 0; i < COUNT; i++)
        MPI_Comm_free(&comms[i]);
}

static int reduce_on_delete(MPI_Comm comm, int key, void *calls, void *unused)
{
    (void)key, (void)unused;
    *(int *)calls += !sum_is_fast(comm, DOUBLES_TO_EARN / 2);
    return MPI_SUCCESS;
}

TEST(callbacks_may_reduce_on_a_communicator_that_is_being_freed)
{
    int key, calls = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, reduce_on_delete, &key, NULL);
    for (int round = 0; round < 2; round++) {
        MPI_Comm comm = duplicate();
        MPI_Comm_set_attr(comm, key, &calls);
        ck_assert(!sum_is_fast(comm, DOUBLES_TO_EARN / 2));
        (round ? PMPI_Comm_free : MPI_Comm_free)(&comm);
    }
    ck_assert_int_eq(calls, 2);
    MPI_Comm_free_keyval(&key);
}

TEST(one_rank_and_two_groups_are_left_to_the_mpi)
{
    ck_assert(!sum_is_fast(MPI_COMM_SELF, DOUBLES_TO_EARN));
    MPI_Comm group, both;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank == 0, 0, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, world_rank == 0, 0, &both);
    int one = 1, others = 0;
    ck_assert(!call_seen((reduction){ALLREDUCE, &one, &others, 1, MPI_INT, MPI_SUM, 0, both}));
    ck_assert(went_to_mpi() && others == (world_rank ? 1 : world_size - 1));
    MPI_Comm_free(&both);
    MPI_Comm_free(&group);
}

TEST(a_gpu_aware_mpi_on_one_rank_keeps_all_out_unless_told)
{
    gpu_aware = world_rank == 1;
    MPI_Comm comm = duplicate();
    ck_assert(!sum_is_fast(comm, DOUBLES_TO_EARN) && !sum_is_fast(comm, 1));
    MPI_Comm_free(&comm);
    setenv("REDOP_PRELOAD_HOST_ONLY", "1", true);
    comm = earned_communicator();
    MPI_Comm_free(&comm);
    unsetenv("REDOP_PRELOAD_HOST_ONLY");
    gpu_aware = false;
}

TEST(the_pmpi_names_go_round_the_layer)
{
    for (collective which = 0; which < COLLECTIVE_COUNT; which++) {
        int ones[8] = {1, 1, 1, 1, 1, 1, 1, 1}, sum = 0;
        reduction call = {which, ones, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD};
        ck_assert(call_seen(call) == 0 && !went_to_mpi());
        sum = 0;
        ck_assert(call_unseen(call) == 0 && went_to_mpi());
        ck_assert_int_eq(sum, which == REDUCE && world_rank ? 0 : world_size);
    }
}

static void *reduce_on_own_communicators(void *parent)
{
    for (int i = 0; i < 8; i++) {
        MPI_Comm comm;
        MPI_Comm_dup(*(MPI_Comm *)parent, &comm);
        EXPECT(!sum_is_fast(comm, 3) && sum_is_fast(*(MPI_Comm *)parent, 3), "round %d", i);
        MPI_Comm_free(&comm);
    }
    return NULL;
}

/* Without MPI_THREAD_MULTIPLE the main thread does both shares. */
TEST(threads_reduce_side_by_side)
{
    MPI_Comm parents[2] = {MPI_COMM_WORLD, earned_communicator()};
    int level;
    MPI_Query_thread(&level);
    pthread_t thread;
    bool started = level == MPI_THREAD_MULTIPLE &&
                   pthread_create(&thread, NULL, reduce_on_own_communicators, &parents[1]) == 0;
    reduce_on_own_communicators(&parents[0]);
    if (started)
        pthread_join(thread, NULL);
    else
        reduce_on_own_communicators(&parents[1]);
    MPI_Comm_free(&parents[1]);
}
