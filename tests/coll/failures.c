/* Ops that fail, bad arguments, and ranks that disagree. */
#include "trial.h"

#include <stdlib.h>

enum { COUNT = 120000 };

struct fault {
    int countdown; /* calls until it fails; negative for never */
    bool happened;
    int stride;
};

static int add_or_fail(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)type;
    struct fault *fault = data;
    if (fault->countdown-- == 0) {
        fault->happened = true;
        return redop_fail(REDOP_ERR_OP, "out of luck");
    }
    for (size_t i = 0; i < count * (size_t)fault->stride; i++)
        ((int *)inout)[i] += ((const int *)in)[i];
    return 0;
}

/* Returns whether the op failed anywhere. */
static bool try_fault(struct fault fault, enum collective collective, int count, int *send,
                      int *recv, MPI_Comm comm)
{
    MPI_Datatype type;
    MPI_Type_contiguous(fault.stride, MPI_INT, &type);
    MPI_Type_commit(&type);
    for (int i = 0; i < COUNT; i++) {
        send[i] = world_rank + 1;
        recv[i] = 0;
    }
    redop_op *op;
    EXPECT_OK(redop_create(add_or_fail, &fault, NULL, REDOP_COMMUTES, &op));
    int status = trial_call(collective, send, recv, count, type, op, 0, comm);
    bool right = true;
    struct share share = trial_share(collective, (size_t)count, 0, comm);
    for (size_t i = 0; i < share.outputs * (size_t)fault.stride; i++)
        right = right && recv[i] == share.ranks * (share.ranks + 1) / 2;
    EXPECT(right || status == REDOP_ERR_OP, "a wrong result came back quietly");
    if (fault.happened)
        EXPECT_ERROR(status, REDOP_ERR_OP, "out of luck");
    int anywhere = fault.happened;
    MPI_Allreduce(MPI_IN_PLACE, &anywhere, 1, MPI_INT, MPI_MAX, comm);
    EXPECT(anywhere || status == REDOP_SUCCESS, "an error without a failure");
    redop_free(&op);
    MPI_Type_free(&type);
    return anywhere;
}

TEST(a_failing_op_hangs_nobody_and_spoils_nothing_quietly)
{
    int *shared, *ordinary = malloc(sizeof(int[2 * COUNT]));
    EXPECT_OK(redop_alloc(sizeof(int[2 * COUNT]), MPI_COMM_WORLD, &shared));
    uint64_t seed = 5;
    for (const char *const *path = every_path; *path; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, *path);
        int failures = 0;
        /* Every rank fails in the first three collectives, and one in each of the others. */
        int tries = UNEVEN_SCATTER * world_size + COLLECTIVE_COUNT - UNEVEN_SCATTER;
        for (int i = 0; i < 2 * tries; i++) {
            int turn = i % tries, beyond = turn - UNEVEN_SCATTER * world_size;
            enum collective collective = beyond < 0 ? turn / world_size : UNEVEN_SCATTER + beyond;
            bool is_long = i >= tries;
            /* The largest elements have no fast path. */
            int stride = is_long && harness_random(&seed) % 4 == 0 ? 16400 : 1;
            int count = is_long ? COUNT / stride / (is_scatter(collective) ? world_size : 1) : 9;
            int countdown = is_long && stride == 1 ? (int)(harness_random(&seed) % 6) : 0;
            int *send = harness_random(&seed) % 3 ? ordinary : shared;
            struct fault fault = {world_rank == i % world_size ? countdown : -1, false, stride};
            failures += try_fault(fault, collective, count, send, send + COUNT, comm);
        }
        EXPECT(failures > 0 || world_size == 1, "no op failed under %s", *path);
        trial_run(&(struct trial){.collective = ALLREDUCE, .count = 5000}, comm);
        MPI_Comm_free(&comm);
    }
    EXPECT_OK(redop_dealloc(shared));
    free(ordinary);
}

static int fail_silently(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)in;
    (void)inout;
    (void)count;
    (void)type;
    return *(int *)data;
}

TEST(a_failure_elsewhere_is_not_blamed_for_a_later_one)
{
    MPI_Comm comm = comm_with(MPI_COMM_WORLD, "REDOP_NODE_ALGORITHM=tree");
    int result = REDOP_ERR_OP, values[2] = {0};
    redop_op *op;
    EXPECT_OK(redop_create(fail_silently, &result, NULL, 0, &op));
    ck_assert(redop_allreduce(values, values + 1, 1, MPI_INT, op, comm) || world_size == 1);
    EXPECT_ERROR(redop_reduce_local(values, values + 1, 1, MPI_INT, op), REDOP_ERR_OP,
                 "returned 7");
    redop_free(&op);
    MPI_Comm_free(&comm);
}

TEST(bad_arguments_are_refused_without_communication)
{
    if (world_rank != 0)
        return;
    MPI_Datatype type;
    redop_op *op = trial_make_op(SUM_KERNEL, 0, &type), *builtin;
    uint32_t send[4] = {1, 2, 3, 4}, recv[4] = {0};
    MPI_Comm world = MPI_COMM_WORLD;
    EXPECT_ERROR(redop_allreduce(send, recv, 4, type, NULL, world), REDOP_ERR_ARG, "op is NULL");
    EXPECT_ERROR(redop_allreduce(NULL, recv, 4, type, op, world), REDOP_ERR_ARG, "send is NULL");
    EXPECT_ERROR(redop_allreduce(send, NULL, 4, type, op, world), REDOP_ERR_ARG, "recv is NULL");
    EXPECT_ERROR(redop_allreduce(send, recv, -1, type, op, world), REDOP_ERR_ARG, "count is -1");
    EXPECT_ERROR(redop_allreduce(send, recv, INT64_MAX, type, op, world), REDOP_ERR_LIMIT, "count");
    EXPECT_ERROR(redop_allreduce(send, send + 1, 3, type, op, world), REDOP_ERR_ARG, "overlap");
    EXPECT_ERROR(redop_allreduce(send, MPI_IN_PLACE, 4, type, op, world), REDOP_ERR_ARG, "recv");
    EXPECT_ERROR(redop_allreduce(send, recv, 4, type, op, MPI_COMM_NULL), REDOP_ERR_ARG, "comm");
    EXPECT_ERROR(redop_allreduce(send, recv, 4, MPI_FLOAT, op, world), REDOP_ERR_TYPE, "MPI_FLOAT");
    EXPECT_ERROR(redop_allreduce(send, recv, 4, MPI_DATATYPE_NULL, op, world), REDOP_ERR_TYPE,
                 "MPI_DATATYPE_NULL");
    EXPECT_ERROR(redop_reduce(send, recv, 4, type, op, world_size, world), REDOP_ERR_ARG, "root");
    EXPECT_ERROR(redop_reduce(send, recv, 4, type, op, -1, world), REDOP_ERR_ARG, "root");
    if (world_size > 1)
        EXPECT_ERROR(redop_reduce(MPI_IN_PLACE, recv, 4, type, op, 1, world), REDOP_ERR_ARG,
                     "MPI_IN_PLACE");
    MPI_Count counts[16] = {-2};
    EXPECT_ERROR(redop_reduce_scatter(send, recv, counts, type, op, world), REDOP_ERR_ARG,
                 "counts[0] is -2");
    EXPECT_ERROR(redop_reduce_scatter(send, recv, NULL, type, op, world), REDOP_ERR_ARG,
                 "counts is NULL");
    counts[0] = INT64_MAX;
    EXPECT_ERROR(redop_reduce_scatter(send, recv, counts, type, op, world), REDOP_ERR_LIMIT,
                 "count");
    EXPECT_ERROR(redop_scan(send, NULL, 4, type, op, world), REDOP_ERR_ARG,
                 "redop_scan: recv is NULL");
    EXPECT_ERROR(redop_reduce_local(NULL, recv, 4, type, op), REDOP_ERR_ARG, "in is NULL");
    EXPECT_ERROR(redop_reduce_local(send, recv, -4, type, op), REDOP_ERR_ARG, "count");
    EXPECT_ERROR(redop_wrap(MPI_OP_NULL, &builtin), REDOP_ERR_ARG, "MPI_OP_NULL");
    EXPECT_OK(redop_wrap(MPI_BXOR, &builtin));
    EXPECT_ERROR(redop_allreduce(send, recv, 4, MPI_FLOAT, builtin, world), REDOP_ERR_TYPE,
                 "MPI_FLOAT");
    EXPECT_ERROR(redop_allreduce(send, recv, 2, MPI_2INT, builtin, world), REDOP_ERR_TYPE,
                 "MPI_2INT");
    redop_free(&builtin);
    EXPECT_OK(redop_wrap(MPI_SUM, &builtin));
    EXPECT_ERROR(redop_reduce_local(send, recv, 2, MPI_LOGICAL, builtin), REDOP_ERR_TYPE,
                 "MPI_LOGICAL");
    EXPECT_ERROR(redop_alloc(8, world, NULL), REDOP_ERR_ARG, "baseptr");
    EXPECT_ERROR(redop_dealloc(send), REDOP_ERR_ARG, "not from redop_alloc");
    ck_assert(send[3] == 4 && recv[0] == 0);
    redop_free(&builtin);
    trial_free_op(op);
}

TEST(the_check_reports_a_mismatch_on_every_rank)
{
    if (world_size < 2)
        return;
    MPI_Comm comm = comm_with(MPI_COMM_WORLD, "REDOP_CHECK=1");
    bool odd = world_rank == 1;
    redop_op *sum, *max;
    EXPECT_OK(redop_wrap(MPI_SUM, &sum));
    EXPECT_OK(redop_wrap(MPI_MAX, &max));
    double send[4] = {0}, recv[4];
    EXPECT_ERROR(redop_allreduce(send, recv, odd ? 0 : 3, MPI_DOUBLE, sum, comm),
                 REDOP_ERR_MISMATCH, "count differs between ranks, from 0 to 3");
    EXPECT_ERROR(redop_allreduce(send, recv, 3, odd ? MPI_FLOAT : MPI_DOUBLE, sum, comm),
                 REDOP_ERR_MISMATCH, "size differs");
    EXPECT_ERROR(redop_reduce(send, recv, 3, MPI_DOUBLE, sum, odd, comm), REDOP_ERR_MISMATCH,
                 "root differs");
    EXPECT_ERROR(redop_allreduce(send, recv, 3, MPI_DOUBLE, odd ? max : sum, comm),
                 REDOP_ERR_MISMATCH, "op differs");
    EXPECT_ERROR(trial_call(odd ? REDUCE : ALLREDUCE, send, recv, 3, MPI_DOUBLE, sum, 0, comm),
                 REDOP_ERR_MISMATCH, "collective differs");
    EXPECT_ERROR(redop_allreduce(odd ? NULL : send, recv, 3, MPI_DOUBLE, sum, comm),
                 odd ? REDOP_ERR_ARG : REDOP_ERR_MISMATCH, odd ? "send is NULL" : "rank 1");
    trial_run(&(struct trial){.collective = ALLREDUCE, .op = AFFINE_MPI_OP, .count = 50}, comm);
    redop_free(&sum);
    redop_free(&max);
    MPI_Comm_free(&comm);
}

TEST(a_setting_that_is_bad_or_differs_fails_on_every_rank)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Datatype type;
    redop_op *op = trial_make_op(SUM_KERNEL, 0, &type);
    uint32_t value = 1;
    if (world_rank == 0)
        setenv("REDOP_NODE_ALGORITHM", "fastest", 1);
    EXPECT_ERROR(redop_allreduce(MPI_IN_PLACE, &value, 1, type, op, comm), REDOP_ERR_SETTING,
                 world_rank == 0 ? "REDOP_NODE_ALGORITHM is \"fastest\"" : "rank 0");
    if (world_rank == 0)
        setenv("REDOP_NODE_ALGORITHM", "slices", 1);
    if (world_size > 1)
        EXPECT_ERROR(redop_allreduce(MPI_IN_PLACE, &value, 1, type, op, comm), REDOP_ERR_MISMATCH,
                     "REDOP_NODE_ALGORITHM differs");
    unsetenv("REDOP_NODE_ALGORITHM");
    EXPECT_OK(redop_allreduce(MPI_IN_PLACE, &value, 1, type, op, comm));
    ck_assert_uint_eq(value, world_size);
    trial_free_op(op);
    MPI_Comm_free(&comm);
}
