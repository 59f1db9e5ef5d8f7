/* Each MPI call that the collectives make fails in turn. A local one fails on one rank. A
 * collective one fails on all, or on one after doing its work. No rank may hang, or succeed with a
 * wrong result. The tests run in order, and the first needs a redop that has not been used. Three
 * ranks. */
#include "faulty_mpi.h"
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>

/* With the op below, LARGE needs long slots and two messages, and VAST is the MPI's to reduce. */
enum { FEW = 3, LARGE = 9000, VAST = 17000, RANKS = 3, MOST_TRIED = 10, ALL = -1 };

enum shape { PLAIN, REVERSED, BETWEEN_GROUPS };

struct scene {
    enum collective collective;
    int count;
    const char *setting, *value;
    enum shape shape;
    const char *broken; /* a function that fails every time, besides */
    bool merges;
};

/* Ints with a hole behind each, and a sum of them. */
static MPI_Datatype spaced;
static redop_op *sum;
static char context[256];

static void add_spaced(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)inout)[2 * i] += ((int *)in)[2 * i];
}

static MPI_Comm make_comm(enum shape shape)
{
    MPI_Comm comm, group;
    int colour = shape == BETWEEN_GROUPS && world_rank > 0;
    MPI_Comm_split(MPI_COMM_WORLD, colour, shape == REVERSED ? -world_rank : 0, &comm);
    if (shape == BETWEEN_GROUPS) {
        group = comm;
        MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, !colour, 0, &comm);
        MPI_Comm_free(&group);
    }
    MPI_Comm_set_errhandler(comm, errors_return());
    return comm;
}

static int add_merged(const void *left, size_t left_size, const void *right, size_t right_size,
                      redop_output *out, void *data)
{
    (void)right_size, (void)data;
    int *to, status = redop_output_resize(out, left_size, &to);
    for (size_t i = 0; i < left_size / sizeof *to && !status; i++)
        to[i] = ((const int *)left)[i] + ((const int *)right)[i];
    return status;
}

static int merge(const int *in, int *out, size_t size, MPI_Comm comm)
{
    redop_op *op;
    void *result = NULL;
    EXPECT_OK(redop_create_merge(add_merged, NULL, NULL, 0, &op));
    int status = redop_allreducev(in, size, &result, &size, op, comm);
    if (!status)
        memcpy(out, result, size);
    free(result);
    redop_free(&op);
    return status;
}

static int call(const struct scene *scene, const int *in, int *out, int root, MPI_Comm comm)
{
    enum collective kind = scene->collective;
    if (scene->merges)
        return merge(in, out, 2 * (size_t)scene->count * sizeof *in, comm);
    if (kind < IREDUCE)
        return trial_call(kind, in, out, scene->count, spaced, sum, root, comm);
    redop_request *request = NULL;
    int status = kind == IREDUCE || kind == PERSISTENT_REDUCE
                     ? (kind == IREDUCE ? redop_ireduce : redop_reduce_init)(
                           in, out, scene->count, spaced, sum, root, comm, &request)
                     : (kind == IALLREDUCE ? redop_iallreduce : redop_allreduce_init)(
                           in, out, scene->count, spaced, sum, comm, &request);
    if (!status && kind >= PERSISTENT_REDUCE)
        status = redop_start(request);
    if (!status)
        status = redop_wait(&request);
    EXPECT_OK(redop_request_free(&request));
    return status;
}

/* Returns the call's status, having checked its result if that is success. */
static int reduce_and_check(const struct scene *scene, MPI_Comm comm)
{
    static int in[2 * RANKS * VAST], out[2 * VAST], turn;
    struct share share = {(size_t)scene->count, 0, world_rank == 0 ? (size_t)scene->count : 0, 2,
                          false};
    int rank, root = world_rank == 0 ? MPI_ROOT : 0;
    MPI_Comm_rank(comm, &rank);
    if (scene->shape != BETWEEN_GROUPS)
        share = trial_share(scene->collective, (size_t)scene->count, root = 1, comm);
    turn++;
    for (size_t i = 0; i < share.inputs; i++)
        in[2 * i] = (int)((i + (size_t)turn) % 251 + 1) << 8 * rank;
    int status = call(scene, in, out, root, comm);
    for (size_t i = 0; i < share.outputs && !status; i++) {
        int each = (int)((share.first + i + (size_t)turn) % 251 + 1), expected = 0;
        for (int other = 0; other < share.ranks; other++)
            expected += each << 8 * other;
        EXPECT(out[2 * i] == expected, "%s: success, but element %zu is wrong", context, i);
    }
    return status;
}

/* After a call on another communicator, the next has to look its own up again. That one may fail.
 */
static void look_elsewhere(void)
{
    int status = redop_allreduce(MPI_IN_PLACE, NULL, 0, spaced, sum, MPI_COMM_SELF);
    EXPECT(!status || status == REDOP_ERR_MPI, "%s: %s", context, redop_last_error());
}

/* Three calls on a new communicator: the first sets it up, and the last has no failure. */
static void play(const struct scene *scene, mpi_function *function, int nth, int victim)
{
    snprintf(context, sizeof context, "collective %d of %d with %s: call %d of %s on rank %d",
             scene->collective, scene->count, scene->setting ? scene->setting : "no setting", nth,
             function ? function->name : "nothing", victim);
    if (getenv("TEST_VERBOSE") && world_rank == 0)
        fprintf(stderr, "%s\n", context);
    if (scene->setting)
        setenv(scene->setting, scene->value, 1);
    MPI_Comm comm = make_comm(scene->shape);
    for (int i = 0; i < mpi_function_count; i++)
        mpi_functions[i]->calls = 0;
    if (function && (victim == ALL || victim == world_rank)) {
        function->failing = nth;
        function->works_even_so = function->is_collective && victim != ALL;
    }
    if (scene->broken)
        mpi_function_named(scene->broken)->failing = EVERY_CALL;
    for (int i = 0; i < 2; i++) {
        int status = reduce_and_check(scene, comm);
        EXPECT(!status || function || scene->broken, "%s: %s", context, redop_last_error());
        look_elsewhere();
    }
    for (int i = 0; i < mpi_function_count; i++)
        mpi_functions[i]->failing = 0;
    if (!scene->broken && reduce_and_check(scene, comm))
        EXPECT(victim == ALL && strstr(redop_last_error(), "use a duplicate"), "%s: afterwards, %s",
               context, redop_last_error());
    MPI_Comm_free(&comm);
    if (scene->setting)
        unsetenv(scene->setting);
}

/* How often a test finds its request incomplete is chance, and every turn is like the first. */
static bool is_polled(const mpi_function *function)
{
    return strstr(function->name, "_Test") != NULL;
}

/* `only` is a list of names, or NULL for all that the scene calls. */
static void sweep(struct scene scene, const char *only)
{
    int calls[64];
    play(&scene, NULL, 0, ALL);
    for (int i = 0; i < mpi_function_count; i++)
        calls[i] = mpi_functions[i]->calls;
    MPI_Allreduce(MPI_IN_PLACE, calls, mpi_function_count, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    static int turn;
    for (int i = 0; i < mpi_function_count; i++) {
        mpi_function *function = mpi_functions[i];
        if (only && !strstr(only, function->name))
            continue;
        for (int nth = 1; nth <= calls[i] && nth <= (is_polled(function) ? 3 : MOST_TRIED); nth++) {
            play(&scene, function, nth, turn++ % RANKS);
            if (function->is_collective)
                play(&scene, function, nth, ALL);
        }
    }
}

#define TWO_NODES "REDOP_NODE_SIZE", "2"

TEST(calls_that_a_process_makes_once)
{
    ck_assert_int_eq(world_size, RANKS);
    static MPI_Op op;
    MPI_Op_create(add_spaced, 1, &op);
    EXPECT_OK(redop_wrap(op, &sum));
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    mpi_function_named("PMPI_Op_create")->failing = world_rank == 2;
    play(&(struct scene){.collective = IALLREDUCE, FEW},
         mpi_function_named("MPI_Comm_create_keyval"), 1, 1);
}

TEST(on_one_node)
{
    sweep((struct scene){.collective = ALLREDUCE, LARGE}, NULL);
    sweep((struct scene){.collective = IALLREDUCE, FEW}, NULL);
    sweep((struct scene){.collective = PERSISTENT_REDUCE, FEW}, NULL);
    sweep((struct scene){.collective = SCAN, FEW, "REDOP_CHECK", "1"}, "PMPI_Allreduce");
}

TEST(across_nodes)
{
    static const char messages[] = "MPI_Isend MPI_Irecv MPI_Testall";
    sweep((struct scene){.collective = SCATTER, FEW, TWO_NODES}, messages);
    sweep((struct scene){.collective = ALLREDUCE, LARGE, TWO_NODES, REVERSED}, NULL);
    sweep((struct scene){.collective = IREDUCE, FEW, TWO_NODES}, NULL);
    sweep((struct scene){.collective = PERSISTENT_ALLREDUCE, FEW, TWO_NODES}, messages);
    sweep((struct scene){.collective = EXSCAN, LARGE, TWO_NODES}, messages);
    sweep((struct scene){ALLREDUCE, LARGE, TWO_NODES, .merges = true}, messages);
    sweep((struct scene){ALLREDUCE, FEW, TWO_NODES, PLAIN, "MPI_Comm_group", true}, "PMPI_Bcast");
}

/* No channel seems to have the ranks, so each set-up makes one. */
TEST(while_a_channel_is_made)
{
    sweep((struct scene){ALLREDUCE, FEW, TWO_NODES, .broken = "MPI_Group_compare"},
          "MPI_Comm_group MPI_Errhandler_free MPI_Comm_get_errhandler MPI_Comm_set_errhandler "
          "PMPI_Comm_split "
          "PMPI_Comm_free");
}

TEST(in_the_mpis_own_collectives)
{
    sweep((struct scene){.collective = ALLREDUCE, VAST}, NULL);
    sweep((struct scene){.collective = REDUCE, VAST}, "PMPI_Reduce");
    sweep((struct scene){.collective = SCATTER, VAST}, "PMPI_Reduce_scatter_block");
    sweep((struct scene){.collective = UNEVEN_SCATTER, FEW}, "PMPI_Reduce_scatter");
    sweep((struct scene){.collective = SCAN, VAST}, "PMPI_Scan");
    sweep((struct scene){.collective = EXSCAN, VAST}, "PMPI_Exscan");
    sweep((struct scene){.collective = PERSISTENT_ALLREDUCE, VAST},
          "PMPI_Allreduce_init PMPI_Start PMPI_Request_free PMPI_Iallreduce");
    sweep((struct scene){.collective = PERSISTENT_REDUCE, FEW, .shape = BETWEEN_GROUPS}, NULL);
}

TEST(while_messages_are_given_up)
{
    sweep((struct scene){ALLREDUCE, FEW, TWO_NODES, .broken = "MPI_Testall"},
          "MPI_Cancel MPI_Request_free PMPI_Comm_call_errhandler");
}

#if MPI_VERSION >= 4
TEST(a_request_that_never_starts_ends_all_the_same)
{
    play(&(struct scene){PERSISTENT_REDUCE, VAST, .broken = "PMPI_Start"}, NULL, 0, ALL);
}
#endif

TEST(every_function_has_failed)
{
    /* The first two return no code. The next two are called only by a thread that lost a race, or
     * in MPI_Finalize. */
    static const char exempt[] = " MPI_Op_c2f MPI_Op_toint MPI_Comm_free_keyval PMPI_Op_free "
                                 "MPI_Iprobe " /* nothing reads its code */
#ifndef OPEN_MPI
                                 "PMPI_Iallgather " /* needs a part in the MPI's progress */
#endif
#if MPI_VERSION < 4
                                 "PMPI_Start PMPI_Request_free " /* no request is persistent */
#endif
        ;
    char *names = getenv("TEST_MPI_CALLS");
    ck_assert(names && strstr(names, "MPI_Isend"));
    for (char *name; (name = strsep(&names, " "));) {
        char word[64];
        snprintf(word, sizeof word, " %s ", name);
        const mpi_function *function = mpi_function_named(name);
        int failures = function ? function->failures : 0;
        MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        EXPECT(failures > 0 || strstr(exempt, word), "no test makes %s fail", name);
    }
}
