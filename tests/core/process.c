/* Scenes that need a process of their own: around MPI_Init and MPI_Finalize, aborts, and fork.
 *
 *     process SCENE */
#include "persistent.h"
#include "tracked.h"

#include <redop/kernel.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef PR_SET_MDWE
#define PR_SET_MDWE 65
#define PR_MDWE_REFUSE_EXEC_GAIN 1
#endif

#define REQUIRE(condition) require(condition, #condition, __LINE__)

int world_rank;

REDOP_KERNEL(
    sum, typedef float sum_elem; typedef void sum_state;
    static inline float sum_combine(float a, float b, const sum_state *s) { return a + b; })

static void require(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    printf("FAILED at line %d: %s (last error: %s)\n", line, condition, redop_last_error());
    fflush(stdout);
    _exit(EXIT_FAILURE);
}

static void start_mpi(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
}

static void call_in_finalize(MPI_Comm_delete_attr_function *callback, void *value)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, value);
    MPI_Comm_free_keyval(&key);
}

static void require_refusals(const char *when)
{
    tracked t;
    REQUIRE(tracked_create(&t, 0) == REDOP_ERR_STATE && strstr(redop_last_error(), when));
    REQUIRE(redop_create_kernel(&sum, NULL, 0, &t.op) == REDOP_ERR_STATE);
    REQUIRE(redop_wrap(MPI_SUM, &t.op) == REDOP_ERR_STATE && strstr(redop_last_error(), when));
    REQUIRE(!t.op && t.frees == 0 && redop_free(&t.op) == REDOP_SUCCESS);
}

static tracked awaited, never_freed, freed_late, owners[2], owned[2], made_in_finalize, in_request;

static int use_a_new_op(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    REQUIRE(tracked_create(&made_in_finalize, 6) == 0 && tracked_works(&made_in_finalize));
    return MPI_SUCCESS;
}

static int wait_in_finalize(MPI_Comm comm, int key, void *reduction, void *extra)
{
    REQUIRE(world_rank != 0 || awaited.frees == 0);
    let_peer_start();
    REQUIRE(pending_ends_well(reduction));
    REQUIRE(tracked_works(&never_freed));
    return use_a_new_op(comm, key, NULL, extra);
}

/* Two ranks. The callback is older than redop's own, so it runs after that one. */
static void finalize(void)
{
    REQUIRE(*redop_last_error() == '\0');
    require_refusals("before MPI_Init");
    start_mpi();
    pending reduction;
    call_in_finalize(wait_in_finalize, &reduction);

    redop_op *kernel, *wrapped;
    REQUIRE(!redop_create_kernel(&sum, NULL, 0, &kernel) && !redop_wrap(MPI_SUM, &wrapped));
    REQUIRE(!tracked_create(&never_freed, 1) && !tracked_create(&freed_late, 2));
    /* One owner is older than the op that it frees, and one is younger. */
    REQUIRE(!tracked_create(&owners[0], 0) && !tracked_create(&owned[0], 0));
    REQUIRE(!tracked_create(&owned[1], 0) && !tracked_create(&owners[1], 0));
    owners[0].owned = &owned[0];
    owners[1].owned = &owned[1];
    MPI_Request never_started;
    int value = 0;
    REQUIRE(!tracked_create(&in_request, 4));
    PERSISTENT(Allreduce)
    (MPI_IN_PLACE, &value, 1, MPI_INT, redop_mpi_op(in_request.op), MPI_COMM_WORLD, MPI_INFO_NULL,
     &never_started);
    REQUIRE(!redop_free(&in_request.op) && in_request.frees == 0);
    REQUIRE(!tracked_create(&awaited, 3));
    hold_peer_back();
    pending_start(&reduction, &awaited, MPI_COMM_WORLD);
    REQUIRE(!redop_free(&awaited.op));
    MPI_Finalize();

    REQUIRE(freed_late.frees == 1 && redop_mpi_op(freed_late.op) == MPI_OP_NULL);
    REQUIRE(redop_set_state(kernel, NULL) == REDOP_ERR_STATE);
    REQUIRE(!redop_free(&freed_late.op) && !redop_free(&kernel) && !redop_free(&wrapped));
    REQUIRE(awaited.frees == 1 && never_freed.frees == 1 && freed_late.frees == 1);
    REQUIRE(made_in_finalize.frees == 1 && in_request.frees == 1);
    for (int i = 0; i < 2; i++)
        REQUIRE(owners[i].frees == 1 && owned[i].frees == 1 && !owned[i].op);
    require_refusals("after MPI_Finalize");
}

static void first_use_in_finalize(void)
{
    start_mpi();
    call_in_finalize(use_a_new_op, NULL);
    MPI_Finalize();
    REQUIRE(made_in_finalize.frees == 1);
    require_refusals("after MPI_Finalize");
}

/* The child frees its copies and makes new ops, which must not overwrite the parent's. */
static void fork_beside_ops(void)
{
    start_mpi();
    tracked ops[2];
    for (int i = 0; i < 2; i++) {
        setenv("REDOP_TRAMPOLINE", i ? "static" : "libffi", 1);
        REQUIRE(!tracked_create(&ops[i], 10 + i));
    }
    unsetenv("REDOP_TRAMPOLINE");
    pid_t child = fork();
    if (child == 0) {
        tracked own;
        REQUIRE(!redop_free(&ops[0].op) && !redop_free(&ops[1].op));
        REQUIRE(!tracked_create(&own, 99) && tracked_works(&own));
        exit(EXIT_SUCCESS);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    REQUIRE(tracked_works(&ops[0]) && tracked_works(&ops[1]));
    MPI_Finalize();
    REQUIRE(ops[0].frees == 1 && ops[1].frees == 1);
}

static void deny_writable_code(void)
{
    if (prctl(PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN, 0L, 0L, 0L) != 0) {
        puts("skipped: this kernel lacks PR_SET_MDWE");
        exit(77);
    }
    REQUIRE(mmap(NULL, 4096, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED);
    fork_beside_ops();
}

static int say_abort(int code, const char *message, void *data)
{
    (void)message, (void)data;
    /* A handler's own failed call must not replace the cause. */
    redop_free(NULL);
    fprintf(stderr, "the handler got %d\n", code);
    return REDOP_ABORT;
}

static void failing_closure(void)
{
    REQUIRE(!redop_set_error_handler(say_abort, NULL));
    start_mpi();
    tracked t;
    float value = 1;
    REQUIRE(!tracked_create(&t, 0));
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_FLOAT, redop_mpi_op(t.op), MPI_COMM_WORLD);
    MPI_Finalize();
}

static void wrong_datatype(void)
{
    start_mpi();
    redop_op *op;
    int value = 1, result;
    REQUIRE(!redop_create_kernel(&sum, NULL, 0, &op));
    MPI_Reduce(&value, &result, 1, MPI_INT, redop_mpi_op(op), 0, MPI_COMM_WORLD);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"finalize", finalize},
                  {"first-use-in-finalize", first_use_in_finalize},
                  {"fork", fork_beside_ops},
                  {"mdwe", deny_writable_code},
                  {"failing-closure", failing_closure},
                  {"wrong-datatype", wrong_datatype}};
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
