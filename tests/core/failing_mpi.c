/* Each MPI call that starts redop or ends an op fails in turn, as under MPI_ERRORS_RETURN. The
 * first test needs a redop that has not been used yet. One rank. */
#include "tracked.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *failing = ""; /* the name of the function that fails */
static int failures;

static bool fails(const char *function)
{
    bool chosen = strcmp(function, failing) == 0;
    failures += chosen;
    return chosen;
}

#define FAILING(function, parameters, ...)                                                         \
    int function parameters                                                                        \
    {                                                                                              \
        __typeof__(function) *next = (__typeof__(function) *)dlsym(RTLD_NEXT, #function);          \
        return fails(#function) ? MPI_ERR_OTHER : next(__VA_ARGS__);                               \
    }

FAILING(MPI_Get_library_version, (char *text, int *length), text, length)
FAILING(MPI_Initialized, (int *flag), flag)
FAILING(MPI_Finalized, (int *flag), flag)
FAILING(MPI_Comm_create_keyval,
        (MPI_Comm_copy_attr_function * copy, MPI_Comm_delete_attr_function *end, int *key,
         void *extra),
        copy, end, key, extra)
FAILING(MPI_Comm_set_attr, (MPI_Comm comm, int key, void *value), comm, key, value)
FAILING(MPI_Comm_free_keyval, (int *key), key)
FAILING(MPI_Op_free, (MPI_Op * op), op)
FAILING(PMPI_Op_free, (MPI_Op * op), op)
FAILING(PMPI_Op_create, (MPI_User_function * fn, int commutes, MPI_Op *op), fn, commutes, op)

static tracked ops[8];
static int op_count;

/* Runs after MPI_Finalize. */
static void expect_all_released(void)
{
    for (int i = 0; i < op_count; i++) {
        if (ops[i].frees != 1) {
            printf("FAILED: op %d was released %d times\n", i, ops[i].frees);
            fflush(stdout);
            _exit(EXIT_FAILURE);
        }
    }
}

static tracked *new_op(void)
{
    if (op_count == 0)
        atexit(expect_all_released);
    EXPECT_OK(tracked_create(&ops[op_count], op_count));
    return &ops[op_count++];
}

TEST(a_failed_start_is_reported_and_tried_again)
{
    static const char *const calls[] = {"MPI_Get_library_version", "MPI_Initialized",
                                        "MPI_Finalized",           "MPI_Comm_create_keyval",
                                        "MPI_Comm_set_attr",       "MPI_Comm_free_keyval"};
    /* Where Open MPI has a clean-up list, redop sets no attribute. */
    size_t count = dlsym(RTLD_DEFAULT, "opal_finalize_append_cleanup") ? 3 : 6;
    for (size_t i = 0; i < count; i++) {
        tracked t;
        failing = calls[i];
        EXPECT_ERROR(tracked_create(&t, 0), REDOP_ERR_MPI, calls[i]);
        ck_assert(!t.op && t.frees == 0);
    }
    failing = "";
    ck_assert(tracked_works(new_op()));
}

TEST(an_op_that_mpi_will_not_free_stays_until_the_end)
{
    tracked *t = new_op();
    MPI_Op handle = redop_mpi_op(t->op);
    failures = 0;
    failing = "MPI_Op_free";
    (void)redop_free(&t->op);
    failing = "";
    ck_assert(failures == 1 && !t->op);
    ck_assert(strstr(redop_last_error(), "MPI_Op_free failed"));
    for (int i = 0; i < 1000; i++)
        create_and_free_another();
    int in = 1, inout = 2;
    MPI_Reduce_local(&in, &inout, 1, MPI_INT, handle);
    ck_assert(t->frees == 0 && inout == 3 + t->bias);

    /* A failed query is no sign that MPI has ended, and has let go of the op. */
    tracked *other = new_op();
    failing = "MPI_Finalized";
    EXPECT_OK(redop_free(&other->op));
    failing = "";
    ck_assert(failures > 1 && t->frees == 0 && other->frees == 1);
}

#ifndef OPEN_MPI
TEST(a_failed_probe_only_delays_the_release)
{
    static const char *const calls[] = {"PMPI_Op_create", "PMPI_Op_free"};
    for (int i = 0; i < 2; i++) {
        tracked *t = new_op();
        failures = 0;
        failing = calls[i];
        EXPECT_OK(redop_free(&t->op));
        failing = "";
        create_and_free_another();
        ck_assert(failures > 0 && t->frees == 1);
    }
}
#endif
