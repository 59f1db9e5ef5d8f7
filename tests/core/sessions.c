/* redop in programs that use MPI's sessions. It needs only an installed redop.
 *
 *   sessions SCENE
 */
#include "../support/which_mpi.h"

#include <dlfcn.h>
#include <pthread.h>
#include <redop.h>
#include <redop/check.h>
#include <redop/ops.h>
#include <stdint.h>
#include <stdio.h>

static int skip(const char *reason)
{
    printf("skipped: %s\n", reason);
    return 77;
}

#ifndef MPI_SESSION_NULL

int main(void)
{
    return skip("this MPI has no sessions");
}

#else

static void require(bool condition, const char *what, int line)
{
    if (condition)
        return;
    printf("FAILED at line %d: %s; redop's last error: %s\n", line, what, redop_last_error());
    fflush(stdout);
    _Exit(EXIT_FAILURE);
}
#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define OK(call) REQUIRE((call) == REDOP_SUCCESS)
#define REFUSED(call, words) REQUIRE((call) == REDOP_ERR_STATE && strstr(redop_last_error(), words))

enum { LONG = 40000, MOST_RANKS = 8, CALLS_TO_BE_TAKEN = 40 };

/* ---- Sessions and their communicators ---- */

static MPI_Session open_session(void)
{
    MPI_Session session;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);
    return session;
}

static MPI_Comm comm_of(MPI_Session session)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "redop", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

static int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static int size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

/* ---- An op that does not commute, and counts the releases of its data ---- */

typedef struct counted {
    redop_op *op;
    int frees;
} counted;

/* A value is a string of octal digits, none of them 0. */
static int append(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    REQUIRE(type == MPI_INT64_T && ((counted *)data)->frees == 0);
    const int64_t *left = in;
    int64_t *right = inout;
    for (size_t i = 0; i < count; i++) {
        int64_t shifted = left[i];
        for (int64_t rest = right[i]; rest; rest /= 8)
            shifted *= 8;
        right[i] += shifted;
    }
    return 0;
}

static void count_free(void *data)
{
    ((counted *)data)->frees++;
}

static void create(counted *made)
{
    made->frees = 0;
    OK(redop_create(append, made, count_free, 0, &made->op));
}

static int64_t digit(int rank, size_t i)
{
    return (int64_t)(((size_t)rank + i) % 7 + 1);
}

static void expect_digits(int64_t *values, size_t first, size_t count, int ranks)
{
    for (size_t i = 0; i < count; i++) {
        int64_t expected = 0;
        for (int rank = 0; rank < ranks; rank++)
            expected = 8 * expected + digit(rank, first + i);
        REQUIRE(values[i] == expected);
        values[i] = -1;
    }
}

static void allreduce_once(redop_op *op, MPI_Comm comm)
{
    int64_t value = digit(rank_in(comm), 0);
    OK(redop_allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, op, comm));
    expect_digits(&value, 0, 1, size_of(comm));
}

/* ---- All that redop does, on one communicator ---- */

static void use_collectives(redop_op *op, MPI_Comm comm, size_t count)
{
    int rank = rank_in(comm), size = size_of(comm);
    MPI_Count n = (MPI_Count)count, counts[MOST_RANKS];
    MPI_Datatype type = MPI_INT64_T;
    int64_t *in, *out;
    REQUIRE(size <= MOST_RANKS);
    OK(redop_alloc(count * (size_t)size * sizeof *in, comm, &in));
    OK(redop_alloc(count * sizeof *out, comm, &out));
    for (size_t i = 0; i < count * (size_t)size; i++)
        in[i] = digit(rank, i);
    for (int i = 0; i < size; i++)
        counts[i] = n;

    OK(redop_allreduce(in, out, n, type, op, comm));
    expect_digits(out, 0, count, size);
    OK(redop_reduce(in, out, n, type, op, size - 1, comm));
    expect_digits(out, 0, rank == size - 1 ? count : 0, size);
    OK(redop_scan(in, out, n, type, op, comm));
    expect_digits(out, 0, count, rank + 1);
    OK(redop_exscan(in, out, n, type, op, comm));
    expect_digits(out, 0, rank ? count : 0, rank);
    OK(redop_reduce_scatter_block(in, out, n, type, op, comm));
    expect_digits(out, count * (size_t)rank, count, size);
    OK(redop_reduce_scatter(in, out, counts, type, op, comm));
    expect_digits(out, count * (size_t)rank, count, size);
    MPI_Allreduce(in, out, (int)count, type, redop_mpi_op(op), comm);
    expect_digits(out, 0, count, size);

    /* The first rank has started, so it holds nobody up while it waits in the MPI. */
    redop_request *request;
    OK(redop_iallreduce(in, out, n, type, op, comm, &request));
    if (rank == 0)
        MPI_Recv(NULL, 0, MPI_BYTE, size - 1, 0, comm, MPI_STATUS_IGNORE);
    OK(redop_wait(&request));
    if (rank == size - 1)
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, comm);
    expect_digits(out, 0, count, size);
    OK(redop_allreduce_init(in, out, n, type, op, comm, &request));
    for (int i = 0; i < 2; i++) {
        OK(redop_start(request));
        OK(redop_wait(&request));
        expect_digits(out, 0, count, size);
    }
    OK(redop_request_free(&request));
    OK(redop_dealloc(in));
    OK(redop_dealloc(out));
}

static int concatenate(const void *left, size_t left_size, const void *right, size_t right_size,
                       redop_output *out, void *data)
{
    (void)data;
    char *bytes;
    int status = redop_output_resize(out, left_size + right_size, &bytes);
    if (!status) {
        memcpy(bytes, left, left_size);
        memcpy(bytes + left_size, right, right_size);
    }
    return status;
}

static void use_merge(MPI_Comm comm)
{
    redop_op *op;
    void *result;
    size_t bytes;
    OK(redop_create_merge(concatenate, NULL, NULL, 0, &op));
    OK(redop_allreducev(&"abcdefgh"[rank_in(comm)], 1, &result, &bytes, op, comm));
    REQUIRE(bytes == (size_t)size_of(comm) && memcmp(result, "abcdefgh", bytes) == 0);
    free(result);
    OK(redop_free(&op));
}

static void append_plainly(void *in, void *inout, int *count, MPI_Datatype *type)
{
    append(in, inout, (size_t)*count, *type, &(counted){NULL, 0});
}

/* Only the MPI can apply such an op. */
static void use_wrapped_op(MPI_Comm comm)
{
    MPI_Op plain;
    redop_op *op;
    MPI_Op_create(append_plainly, 0, &plain);
    OK(redop_wrap(plain, &op));
    use_collectives(op, comm, 3);
    OK(redop_free(&op));
    MPI_Op_free(&plain);
}

static void use_ready_made_ops(MPI_Comm comm)
{
    int size = size_of(comm);
    double terms[] = {1e300, 1, -1e300}, sum;
    OK(redop_exact_sum(terms, 3, &sum, comm));
    REQUIRE(sum == size);

    /* Its datatype leaves out the first and last words. */
    redop_op *op;
    int32_t record[] = {7, rank_in(comm), 9};
    OK(redop_create_record(&(redop_field){4, REDOP_TYPE_INT32, 1, REDOP_MAX}, 1, sizeof record,
                           &op));
    OK(redop_allreduce(MPI_IN_PLACE, record, 1, redop_mpi_type(op), op, comm));
    REQUIRE(record[0] == 7 && record[1] == size - 1 && record[2] == 9);
    OK(redop_free(&op));
}

/* A transfer of the program's must move while its receiver waits in redop. */
static void send_across_a_reduction(redop_op *op, MPI_Comm comm)
{
    static char message[1 << 20];
    MPI_Request request = MPI_REQUEST_NULL;
    int rank = rank_in(comm);
    if (rank == 0)
        MPI_Irecv(message, sizeof message, MPI_BYTE, 1, 1, comm, &request);
    allreduce_once(op, comm);
    if (rank == 1)
        MPI_Ssend(message, sizeof message, MPI_BYTE, 0, 1, comm);
    allreduce_once(op, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
}

/* The preload layer takes the last of these, and then all others. */
static void use_plain_calls(MPI_Comm comm)
{
    for (int i = 0; i < CALLS_TO_BE_TAKEN; i++) {
        int sum;
        MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, comm);
        REQUIRE(sum == i * size_of(comm));
    }
}

/* A duplicate that redop takes for as many nodes as ranks. */
static MPI_Comm spread(redop_op *op, MPI_Comm comm)
{
    MPI_Comm apart;
    MPI_Comm_dup(comm, &apart);
    setenv("REDOP_NODE_SIZE", "1", 1);
    allreduce_once(op, apart);
    unsetenv("REDOP_NODE_SIZE");
    return apart;
}

static void use_everything(redop_op *op, MPI_Comm comm)
{
    MPI_Comm comms[] = {comm, spread(op, comm)};
    for (int i = 0; i < 2; i++) {
        use_plain_calls(comms[i]);
        use_collectives(op, comms[i], 3);
        use_wrapped_op(comms[i]);
        use_collectives(op, comms[i], LONG);
        use_merge(comms[i]);
        use_ready_made_ops(comms[i]);
        send_across_a_reduction(op, comms[i]);
    }
    MPI_Comm_free(&comms[1]);
}

static int add_doubles(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)type;
    for (size_t i = 0; i < count; i++)
        ((double *)inout)[i] = ((const double *)in)[i] + *(double *)data * ((double *)inout)[i];
    return 0;
}

static void use_checker(void)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        redop_op *op;
        double factor = sign, samples[] = {1, 2, 4, 8};
        OK(redop_create(add_doubles, &factor, NULL, REDOP_COMMUTES, &op));
        REQUIRE(redop_check(op, samples, 4, MPI_DOUBLE, NULL, NULL) ==
                (sign < 0 ? REDOP_ERR_UNSOUND : REDOP_SUCCESS));
        OK(redop_free(&op));
    }
}

static void expect_release_once_mpi_lets_go(MPI_Comm comm)
{
    counted held, other;
    int rank = rank_in(comm);
    int64_t value = digit(rank, 0);
    MPI_Request request;
    create(&held);
    /* The last rank starts only once the first has freed its op. */
    if (rank == size_of(comm) - 1)
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 2, comm, MPI_STATUS_IGNORE);
    MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, redop_mpi_op(held.op), comm, &request);
    OK(redop_free(&held.op));
    if (rank == 0) {
        /* Of more ranks, the first may have no operands to combine. */
        REQUIRE(held.frees == 0 || size_of(comm) > 2);
        MPI_Send(NULL, 0, MPI_BYTE, size_of(comm) - 1, 2, comm);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_digits(&value, 0, 1, size_of(comm));
    create(&other);
    OK(redop_free(&other.op));
    REQUIRE(held.frees == 1 && other.frees == 1);
}

static void *reduce_on_a_thread(void *comm)
{
    counted own;
    redop_request *request;
    MPI_Comm mine = *(MPI_Comm *)comm;
    OK(redop_create(append, memset(&own, 0, sizeof own), NULL, 0, &own.op));
    send_across_a_reduction(own.op, mine);
    for (int i = 0; i < 20; i++) {
        int64_t value = digit(rank_in(mine), 0);
        OK(redop_iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, own.op, mine, &request));
        OK(redop_wait(&request));
        expect_digits(&value, 0, 1, size_of(mine));
    }
    OK(redop_free(&own.op));
    return NULL;
}

static void use_threads(MPI_Comm comm)
{
    MPI_Comm comms[2];
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        MPI_Comm_dup(comm, &comms[i]);
    for (int i = 0; i < 2; i++)
        REQUIRE(pthread_create(&threads[i], NULL, reduce_on_a_thread, &comms[i]) == 0);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 2; i++)
        MPI_Comm_free(&comms[i]);
}

static void expect_refusal(const char *words)
{
    redop_op *op;
    REFUSED(redop_create(append, NULL, NULL, 0, &op), words);
    REFUSED(redop_create_argmax(REDOP_TYPE_FLOAT, REDOP_NAN_PROPAGATE, &op), words);
}

/* ---- The scenes ---- */

/* Two sessions overlap, and the second does not depend on anything of the first's. */
static int alone(void)
{
    counted kept;
    expect_refusal("before MPI_Init");
    MPI_Session first = open_session();
    MPI_Comm comm = comm_of(first);
    create(&kept);
    use_everything(kept.op, comm);
    use_checker();
    use_threads(comm);
    expect_release_once_mpi_lets_go(comm);

    MPI_Comm apart = spread(kept.op, comm);
    MPI_Session second = open_session();
    MPI_Comm later = comm_of(second), later_apart = spread(kept.op, later);
    MPI_Comm_free(&apart);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&first);
    REQUIRE(kept.frees == 0);
    use_everything(kept.op, later_apart);
    MPI_Comm_free(&later_apart);
    MPI_Comm_free(&later);
    MPI_Session_finalize(&second);

    REQUIRE(kept.frees == 1);
    expect_refusal("MPI_");
    OK(redop_free(&kept.op));
    REQUIRE(kept.frees == 1);
    return 0;
}

/* The world outlasts one session, and another outlasts the world. */
static int after_init(void)
{
    counted kept;
    MPI_Init(NULL, NULL);
    create(&kept);
    use_everything(kept.op, MPI_COMM_WORLD);
    MPI_Session session = open_session();
    MPI_Comm comm = comm_of(session);
    use_everything(kept.op, comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    use_everything(kept.op, MPI_COMM_WORLD);

    session = open_session();
    comm = comm_of(session);
    MPI_Comm apart = spread(kept.op, comm);
    MPI_Finalize();
    REQUIRE(kept.frees == 0);
    use_everything(kept.op, apart);
    expect_release_once_mpi_lets_go(comm);
    MPI_Comm_free(&apart);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    REQUIRE(kept.frees == 1);
    expect_refusal("after MPI_Finalize");
    return redop_free(&kept.op);
}

static int before_init(void)
{
    if (mpi_is_intels())
        return skip("Intel MPI refuses MPI_Init after MPI_Session_init");
    counted kept;
    MPI_Session session = open_session();
    MPI_Comm comm = comm_of(session);
    create(&kept);
    allreduce_once(kept.op, comm);
    MPI_Init(NULL, NULL);
    use_everything(kept.op, comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    REQUIRE(kept.frees == 0);
    use_everything(kept.op, MPI_COMM_WORLD);
    MPI_Finalize();
    REQUIRE(kept.frees == 1);
    return redop_free(&kept.op);
}

/* MPI ends and starts again. Each round leaves an op and a request to the next, and the third is
 * the world's. */
static int restarts(void)
{
    if (mpi_is_intels() || mpi_release_of("MPICH") == 4)
        return skip("this MPI cannot start again once it has ended");
    counted rounds[4];
    redop_request *stale = NULL;
    int64_t value = 1;
    for (int round = 0; round < 4; round++) {
        bool in_world = round == 2;
        MPI_Session session = in_world ? MPI_SESSION_NULL : open_session();
        if (in_world)
            MPI_Init(NULL, NULL);
        MPI_Comm comm = in_world ? MPI_COMM_WORLD : comm_of(session);
        create(&rounds[round]);
        redop_op *op = rounds[round].op;
        MPI_Comm apart = spread(op, comm);
        redop_request *request;
        OK(redop_allreduce_init(MPI_IN_PLACE, &value, 1, MPI_INT64_T, op, apart, &request));
        use_everything(op, comm);
        if (round > 0) {
            redop_op *old = rounds[round - 1].op;
            REFUSED(redop_allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, old, comm), "op ended");
            REFUSED(redop_reduce_local(&value, &value, 1, MPI_INT64_T, old), "op ended");
            REFUSED(redop_start(stale), "op ended");
            OK(redop_request_free(&stale));
            OK(redop_free(&old));
        }
        value = digit(rank_in(comm), 0);
        OK(redop_start(request));
        OK(redop_wait(&request));
        expect_digits(&value, 0, 1, size_of(comm));
        stale = request;
        MPI_Comm_free(&apart);
        if (in_world) {
            MPI_Finalize();
        } else {
            MPI_Comm_free(&comm);
            MPI_Session_finalize(&session);
        }
        for (int i = 0; i <= round; i++)
            REQUIRE(rounds[i].frees == 1);
    }
    OK(redop_request_free(&stale));
    return redop_free(&rounds[3].op);
}

/* The MPI's own function, as a program gets it that is not linked with libredop before the MPI. */
static void find_unseen(const char *name, void *function)
{
    Dl_info about;
    REQUIRE(dladdr(dlsym(RTLD_DEFAULT, "PMPI_Session_get_info"), &about));
    void *symbol = dlsym(dlopen(about.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name);
    REQUIRE(symbol);
    memcpy(function, &symbol, sizeof symbol);
}

static int attached(void)
{
    __typeof__(MPI_Session_init) *init;
    __typeof__(MPI_Session_finalize) *finalize;
    find_unseen("PMPI_Session_init", &init);
    find_unseen("PMPI_Session_finalize", &finalize);
    MPI_Session session;
    init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    if (!mpi_is_intels())
        expect_refusal("redop_attach_session");
    REQUIRE(redop_attach_session(MPI_SESSION_NULL) == REDOP_ERR_ARG);
    OK(redop_attach_session(session));
    OK(redop_attach_session(session));
    counted kept;
    create(&kept);
    MPI_Comm comm = comm_of(session);
    use_everything(kept.op, comm);
    MPI_Comm_free(&comm);
    OK(redop_detach_session(session));
    OK(redop_detach_session(session));
    finalize(&session);
    REQUIRE(kept.frees == 1);
    REQUIRE(redop_detach_session(session) == REDOP_ERR_ARG);
    return redop_free(&kept.op);
}

static int refuse(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)in, (void)inout, (void)count, (void)type, (void)data;
    return redop_fail(REDOP_ERR_OP, "on purpose");
}

/* The job must end, though there is no world to abort. */
static int failing(void)
{
    redop_op *op;
    int in = 0, inout = 0;
    MPI_Comm comm = comm_of(open_session());
    OK(redop_create(refuse, NULL, NULL, 0, &op));
    MPI_Reduce(&in, &inout, 1, MPI_INT, redop_mpi_op(op), 0, comm);
    MPI_Barrier(comm);
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*play)(void);
    } scenes[] = {{"alone", alone},       {"after-init", after_init}, {"before-init", before_init},
                  {"restarts", restarts}, {"attached", attached},     {"failing", failing}};
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            int status = scenes[i].play();
            if (status == 0)
                puts("all right");
            return status;
        }
    }
    puts("FAILED: no such scene");
    return EXIT_FAILURE;
}

#endif
