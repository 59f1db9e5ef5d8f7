/* Making ops: how many, on which trampoline, and what bad input and a failing function lead to. */
#include "tracked.h"

#include <stdio.h>
#include <string.h>

enum { THUNKS = 1024 };

TEST(a_hundred_thousand_ops_live_at_once)
{
#ifdef __SANITIZE_ADDRESS__
    enum { COUNT = 10000 }; /* Open MPI's table grows by realloc, which here always copies. */
#else
    enum { COUNT = 100000 };
#endif
    tracked *ops = calloc(COUNT, sizeof *ops);
    for (int i = 0; i < COUNT; i++)
        EXPECT_OK(tracked_create(&ops[i], i));
    for (int i = 0; i < COUNT; i++) {
        tracked *t = &ops[i * 7919 % COUNT];
        EXPECT(tracked_works(t), "op %d reached other data", t->bias);
        EXPECT_OK(redop_free(&t->op));
        EXPECT(t->frees == 1, "op %d was released %d times", t->bias, t->frees);
    }
    free(ops);
}

TEST(the_flag_reaches_mpi)
{
    for (unsigned flags = 0; flags <= REDOP_COMMUTES; flags++) {
        redop_op *op, *wrapped;
        int commutes;
        EXPECT_OK(redop_create(tracked_add, NULL, NULL, flags, &op));
        MPI_Op_commutative(redop_mpi_op(op), &commutes);
        ck_assert_int_eq(commutes != 0, flags);
        ck_assert(redop_mpi_type(op) == MPI_DATATYPE_NULL);

        EXPECT_OK(redop_wrap(redop_mpi_op(op), &wrapped));
        ck_assert(redop_mpi_op(wrapped) == redop_mpi_op(op));
        EXPECT_OK(redop_free(&wrapped));
        ck_assert_int_eq(MPI_Op_commutative(redop_mpi_op(op), &commutes), MPI_SUCCESS);
        EXPECT_OK(redop_free(&op));
    }
}

TEST(the_trampoline_can_be_chosen)
{
    static const char *const cases[][2] = {
        {"static", "static"}, {"STATIC", "static"}, {"libffi", "libffi"}, {"", "libffi"}};
    for (int i = 0; i < 4; i++) {
        const char *name;
        setenv("REDOP_TRAMPOLINE", cases[i][0], 1);
        EXPECT_OK(redop_get_trampoline(&name));
        ck_assert_str_eq(name, cases[i][1]);
    }
    tracked t;
    setenv("REDOP_TRAMPOLINE", "jit", 1);
    EXPECT_ERROR(tracked_create(&t, 0), REDOP_ERR_SETTING,
                 "REDOP_TRAMPOLINE is \"jit\": set it to libffi or static");
    ck_assert(t.op == NULL && t.frees == 0);
    unsetenv("REDOP_TRAMPOLINE");
}

TEST(an_exhausted_pool_is_an_error_and_recovers)
{
    static tracked ops[THUNKS], extra;
    setenv("REDOP_TRAMPOLINE", "static", 1);
    for (int i = 0; i < THUNKS; i++)
        EXPECT_OK(tracked_create(&ops[i], i));
    EXPECT_ERROR(tracked_create(&extra, 0), REDOP_ERR_LIMIT, "all 1024 compiled thunks");
    ck_assert(extra.op == NULL && extra.frees == 0);
    EXPECT_OK(redop_free(&ops[500].op));
    EXPECT_OK(tracked_create(&ops[500], -1));
    for (int i = 0; i < THUNKS; i++) {
        EXPECT(tracked_works(&ops[i]), "thunk %d reached other data", i);
        EXPECT_OK(redop_free(&ops[i].op));
    }
    unsetenv("REDOP_TRAMPOLINE");
}

TEST(bad_arguments_are_named_and_change_nothing)
{
    tracked t = {0};
    redop_op *const untouched = (redop_op *)&t, *op = untouched;
    EXPECT_ERROR(redop_create(NULL, &t, tracked_release, 0, &op), REDOP_ERR_ARG, "fn is NULL");
    EXPECT_ERROR(redop_create(tracked_add, &t, tracked_release, 0, NULL), REDOP_ERR_ARG,
                 "op is NULL");
    EXPECT_ERROR(redop_create(tracked_add, &t, tracked_release, 6, &op), REDOP_ERR_ARG,
                 "unknown flags 0x6");
    EXPECT_ERROR(redop_wrap(MPI_OP_NULL, &op), REDOP_ERR_ARG, "MPI_OP_NULL");
    EXPECT_ERROR(redop_wrap(MPI_REPLACE, &op), REDOP_ERR_ARG, "one-sided");
    EXPECT_ERROR(redop_wrap(MPI_SUM, NULL), REDOP_ERR_ARG, "op is NULL");
    EXPECT_ERROR(redop_free(NULL), REDOP_ERR_ARG, "op is NULL");
    EXPECT_ERROR(redop_get_trampoline(NULL), REDOP_ERR_ARG, "name is NULL");
    ck_assert(op == untouched && t.frees == 0);
    ck_assert(redop_mpi_op(NULL) == MPI_OP_NULL);
    ck_assert(redop_mpi_type(NULL) == MPI_DATATYPE_NULL);
}

TEST(every_code_has_its_own_text)
{
    for (int code = -1; code <= REDOP_ERR_UNSOUND; code++)
        for (int other = -1; other < code; other++)
            ck_assert_str_ne(redop_strerror(code), redop_strerror(other));
    ck_assert_str_eq(redop_strerror(1000), "unknown error code");
    ck_assert_str_eq(redop_version(), PROJECT_VERSION);
}

TEST(a_message_may_quote_the_last_one_or_be_too_long)
{
    ck_assert_int_eq(redop_fail(REDOP_ERR_ARG, "inner %d", 1), REDOP_ERR_ARG);
    redop_fail(REDOP_ERR_ARG, "outer: %s", redop_last_error());
    ck_assert_str_eq(redop_last_error(), "outer: inner 1");
    redop_fail(REDOP_ERR_ARG, "%100000d", 1);
    ck_assert_uint_eq(strlen(redop_last_error()), 4095);
}

static int return_data(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)in, (void)inout, (void)count, (void)type;
    return *(int *)data;
}

static int note_and_continue(int code, const char *message, void *data)
{
    snprintf(data, 200, "%d %s", code, message);
    return REDOP_CONTINUE;
}

TEST(a_failure_reaches_the_handler_with_its_cause)
{
    char heard[200] = "";
    EXPECT_OK(redop_set_error_handler(note_and_continue, heard));
    tracked t;
    EXPECT_OK(tracked_create(&t, 0));
    float in = 1, inout = 2;
    MPI_Reduce_local(&in, &inout, 1, MPI_FLOAT, redop_mpi_op(t.op));
    ck_assert_str_eq(heard,
                     "7 the op's function failed: called after free_data, or not with MPI_INT");
    ck_assert(tracked_works(&t));

    int result = REDOP_ERR_OP;
    redop_op *op;
    EXPECT_OK(redop_create(return_data, &result, NULL, 0, &op));
    MPI_Reduce_local(&in, &inout, 1, MPI_FLOAT, redop_mpi_op(op));
    ck_assert_str_eq(heard, "7 the op's function failed: it returned 7");
    result = -3;
    MPI_Reduce_local(&in, &inout, 1, MPI_FLOAT, redop_mpi_op(op));
    ck_assert_str_eq(heard, "7 the op's function failed: it returned -3");
    EXPECT_OK(redop_set_error_handler(NULL, NULL));
    EXPECT_OK(redop_free(&op));
    EXPECT_OK(redop_free(&t.op));
}
