/* When free_data runs while MPI is running. Two ranks. */
#include "tracked.h"

#include <pthread.h>

TEST(an_idle_op_is_released_inside_redop_free)
{
    tracked t;
    pending p;
    EXPECT_OK(tracked_create(&t, 5));
    pending_start(&p, &t, MPI_COMM_WORLD);
    ck_assert(pending_ends_well(&p));
    ck_assert_int_eq(t.frees, 0);
    EXPECT_OK(redop_free(&t.op));
    ck_assert_ptr_null(t.op);
    ck_assert_int_eq(t.frees, 1);
    EXPECT_OK(redop_free(&t.op));
    ck_assert_int_eq(t.frees, 1);
}

TEST(start_a_free_a_create_b_wait_on_a)
{
    tracked a, b;
    pending p;
    EXPECT_OK(tracked_create(&a, 10));
    hold_peer_back();
    pending_start(&p, &a, MPI_COMM_WORLD);
    EXPECT_OK(redop_free(&a.op));
    EXPECT_OK(tracked_create(&b, 200));
    for (int i = 0; i < 1000; i++)
        create_and_free_another();
    ck_assert(world_rank != 0 || a.frees == 0);
    let_peer_start();
    ck_assert(pending_ends_well(&p));
    ck_assert(tracked_works(&b));
    EXPECT_OK(redop_free(&b.op));
    ck_assert_int_eq(a.frees, 1);
    ck_assert_int_eq(b.frees, 1);
}

TEST(two_reductions_hold_one_op)
{
    MPI_Comm other;
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    tracked t;
    pending first, second;
    EXPECT_OK(tracked_create(&t, 3));
    pending_start(&first, &t, MPI_COMM_WORLD);
    hold_peer_back();
    pending_start(&second, &t, other);
    EXPECT_OK(redop_free(&t.op));
    ck_assert(pending_ends_well(&first));
    create_and_free_another();
    ck_assert(world_rank != 0 || t.frees == 0);
    let_peer_start();
    ck_assert(pending_ends_well(&second));
    create_and_free_another();
    ck_assert_int_eq(t.frees, 1);
    MPI_Comm_free(&other);
}

static void unused_function(void *in, void *inout, int *length, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)length, (void)type;
    abort();
}

TEST(the_programs_own_ops_do_not_hide_a_death)
{
    enum { OWN = 300 };
    MPI_Op own[OWN];
    for (int i = 0; i < OWN; i++)
        MPI_Op_create(unused_function, 1, &own[i]);
    tracked t;
    pending p;
    EXPECT_OK(tracked_create(&t, 1));
    hold_peer_back();
    pending_start(&p, &t, MPI_COMM_WORLD);
    EXPECT_OK(redop_free(&t.op));
    let_peer_start();
    ck_assert(pending_ends_well(&p));
    for (int i = 0; i < OWN; i++)
        MPI_Op_free(&own[i]);
    for (int i = 0; i < 20 * OWN && t.frees == 0; i++)
        create_and_free_another();
    ck_assert_int_eq(t.frees, 1);
}

TEST(free_data_frees_another_op)
{
    tracked chain[3];
    pending p;
    for (int i = 0; i < 3; i++) {
        EXPECT_OK(tracked_create(&chain[i], i));
        chain[i].owned = i < 2 ? &chain[i + 1] : NULL;
    }
    hold_peer_back();
    pending_start(&p, &chain[1], MPI_COMM_WORLD);
    EXPECT_OK(redop_free(&chain[0].op));
    ck_assert_int_eq(chain[0].frees, 1);
    ck_assert(world_rank != 0 || (chain[1].frees == 0 && chain[2].frees == 0));
    let_peer_start();
    ck_assert(pending_ends_well(&p));
    create_and_free_another();
    ck_assert(chain[0].frees == 1 && chain[1].frees == 1 && chain[2].frees == 1);
}

enum { THREADS = 4, ROUNDS = 2000, ROUNDS_PER_REDUCTION = 50 };

/* Static, since an op may be released after its test has ended. */
static struct worker {
    tracked ops[ROUNDS];
    MPI_Comm comm;
    int faults;
} workers[THREADS];
static tracked shared;

static void *work(void *argument)
{
    struct worker *w = argument;
    for (int i = 0; i < ROUNDS; i++) {
        tracked *t = &w->ops[i];
        pending p = {.request = MPI_REQUEST_NULL};
        w->faults += tracked_create(t, (int)(w - workers) * ROUNDS + i) != REDOP_SUCCESS;
        w->faults += !tracked_works(t) + !tracked_works(&shared);
        if (i % ROUNDS_PER_REDUCTION == 0)
            pending_start(&p, t, w->comm);
        w->faults += redop_free(&t->op) != REDOP_SUCCESS;
        w->faults += !pending_ends_well(&p);
    }
    w->faults += *redop_last_error() != '\0';
    return NULL;
}

static int count_unreleased(void)
{
    int count = 0;
    for (int i = 0; i < THREADS * ROUNDS; i++)
        count += workers[i / ROUNDS].ops[i % ROUNDS].frees != 1;
    return count;
}

TEST(threads_create_use_and_free_at_once)
{
    int level;
    MPI_Query_thread(&level);
    ck_assert_int_eq(level, MPI_THREAD_MULTIPLE);
    EXPECT_ERROR(redop_free(NULL), REDOP_ERR_ARG, "NULL"); /* which no other thread may see */
    EXPECT_OK(tracked_create(&shared, -9));
    for (int kind = 0; kind < 2; kind++) {
        setenv("REDOP_TRAMPOLINE", kind ? "libffi" : "static", 1);
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
        for (int i = 0; i < THREADS; i++)
            ck_assert_int_eq(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        for (int i = 0; i < THREADS; i++) {
            ck_assert_int_eq(workers[i].faults, 0);
            MPI_Comm_free(&workers[i].comm);
        }
        for (int i = 0; i < 10000 && count_unreleased() > 0; i++)
            create_and_free_another();
        ck_assert_int_eq(count_unreleased(), 0);
    }
    EXPECT_OK(redop_free(&shared.op));
}
