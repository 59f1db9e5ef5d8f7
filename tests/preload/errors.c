/* Erroneous calls end as they do without the layer. */
#include "spy.h"

/* Whether a call still returns its error after a handler of the program's has seen it. */
static bool returns_handled_errors(void)
{
    return mpi_release_of("MPICH") < 5;
}

static int handled, handled_class;

static void count_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    MPI_Error_class(*code, &handled_class);
    handled++;
}

static void do_nothing(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
}

static void handle_errors_on(MPI_Comm comm)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
}

static void expect_refusal(reduction call, const char *fault)
{
    handled_class = MPI_SUCCESS;
    int expected = call_unseen(call);
    EXPECT((returns_handled_errors() ? expected : handled_class) != MPI_SUCCESS,
           "%s in collective %d: the MPI itself allows it", fault, call.collective);
    int expected_by_handler = handled_class;
    handled = 0;
    int class = call_seen(call);
    /* The layer may return an error that such an MPI would drop. */
    bool same_result = class == expected || (!returns_handled_errors() && class == handled_class);
    EXPECT(same_result && handled == 1 && handled_class == expected_by_handler,
           "%s in collective %d: class %d against %d, handled %d times as %d against %d", fault,
           call.collective, class, expected, handled, handled_class, expected_by_handler);
}

#define REFUSE(...)                                                                                \
    do {                                                                                           \
        reduction call = good;                                                                     \
        __VA_ARGS__;                                                                               \
        expect_refusal(call, #__VA_ARGS__);                                                        \
    } while (0)

/* While the world's handler is fatal, an error raised on the wrong communicator ends the test. */
TEST(errors_reach_the_communicators_handler_once)
{
    MPI_Comm comm = earned_communicator();
    handle_errors_on(comm);
    MPI_Op user_op;
    MPI_Op_create(do_nothing, true, &user_op);
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(2, MPI_DOUBLE, &uncommitted);
    double in[64] = {0}, out[64];
    for (collective which = 0; which < COLLECTIVE_COUNT; which++) {
        const reduction good = {which, in, out, 2, MPI_DOUBLE, MPI_SUM, 0, comm};
        REFUSE(call.op = MPI_OP_NULL);
        REFUSE(call.op = MPI_BAND);
        REFUSE(call.op = MPI_MAXLOC);
        REFUSE(call.op = MPI_REPLACE);
        REFUSE(call.op = user_op, call.type = MPI_DATATYPE_NULL);
        REFUSE(call.op = user_op, call.type = uncommitted);
#ifdef OPEN_MPI
        /* MPICH 4.0 crashes on these. */
        REFUSE(call.count = -1);
        if (which == REDUCE)
            REFUSE(call.root = (world_rank + 1) % world_size, call.send = MPI_IN_PLACE);
#endif
        /* Open MPI raises some faults of buffers on the world. */
        handle_errors_on(MPI_COMM_WORLD);
        if (which == REDUCE) {
            REFUSE(call.root = world_size);
            REFUSE(call.root = -7);
            REFUSE(call.root = world_rank, call.send = out);
        } else {
            REFUSE(call.recv = MPI_IN_PLACE);
        }
        if (which == ALLREDUCE)
            REFUSE(call.send = out);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
        ck_assert(sum_is_fast(comm, 5));
    }
    MPI_Type_free(&uncommitted);
    MPI_Op_free(&user_op);
    MPI_Comm_free(&comm);
}

TEST(a_null_communicator_is_refused)
{
    handle_errors_on(MPI_COMM_WORLD);
    handle_errors_on(MPI_COMM_SELF);
    int in = 0, out;
    expect_refusal((reduction){ALLREDUCE, &in, &out, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_NULL},
                   "comm");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

TEST(overlaps_that_the_mpi_lets_pass_on_one_rank_do_not_split_the_ranks)
{
    int data[6] = {1, 2, 3}, *recv = world_rank == 0 ? data + 1 : data + 3;
    reduction call = {ALLREDUCE, data, recv, 3, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD};
    ck_assert(call_seen(call) == MPI_SUCCESS && !went_to_mpi());
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(recv[i], (i + 1) * world_size);
#ifdef OPEN_MPI
    call.count = 1;
    call.recv = recv = world_rank == 0 ? data : data + 3;
    ck_assert(call_seen(call) == MPI_SUCCESS && !went_to_mpi() && *recv == world_size);
#endif
}

/* One rank's buffer is short enough for the layer to take, and the others' are not. */
TEST(ranks_whose_counts_differ_get_an_error)
{
    static int in[20000], out[20000];
    MPI_Comm comm = earned_communicator();
    handle_errors_on(comm);
    MPI_Op op;
    MPI_Op_create(do_nothing, true, &op);
    handled = 0;
    reduction call = {ALLREDUCE, in, out, world_rank ? 20000 : 10000, MPI_INT, op, 0, comm};
    ck_assert(call_seen(call) == MPI_ERR_TRUNCATE && handled == 1 && sum_is_fast(comm, 5));
    MPI_Op_free(&op);
    MPI_Comm_free(&comm);
}
