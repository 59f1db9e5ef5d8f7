/* redop_set_threads: for a processor with many slow cores. */
#include "subjects.h"

#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <redop/kernel.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LONG_BYTES = 1500007 };

static atomic_int arrivals, expected_arrivals;
static _Thread_local bool arrived;

/* Holds each thread until the expected number have come, for at most five seconds. */
static void meet(void)
{
    if (!arrived)
        arrivals++;
    arrived = true;
    for (int i = 0; i < 5000 && arrivals < expected_arrivals; i++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    expected_arrivals = 0;
}

REDOP_KERNEL_RUN(
    meeting, typedef double meeting_elem; typedef void meeting_state;

    static inline void meeting_combine(const double *in, double *inout, size_t count, size_t size,
                                       const meeting_state *s) {
        meet();
        for (size_t i = 0; i < count; i++)
            inout[i] += in[i];
    })

/* How many threads add count times 1e-30 to 1, given that `expected` will; each sum must be `sum`.
 */
static int threads_that_add(const redop_op *op, int count, int expected, double sum)
{
    double *in = malloc(count * sizeof *in), *inout = malloc(count * sizeof *inout);
    EXPECT(in && inout, "no memory");
    for (int i = 0; i < count; i++) {
        in[i] = 1e-30;
        inout[i] = 1;
    }
    arrived = false;
    arrivals = 0;
    expected_arrivals = expected;
    MPI_Reduce_local(in, inout, count, MPI_DOUBLE, redop_mpi_op(op));
    for (int i = 0; i < count; i++)
        EXPECT(inout[i] == sum, "element %d is %a", i, inout[i]);
    free(in);
    free(inout);
    return arrivals;
}

TEST(only_a_long_combine_is_shared_and_only_on_request)
{
    redop_op *op;
    EXPECT_OK(redop_create_kernel(&meeting, NULL, 0, &op));
    ck_assert_int_eq(threads_that_add(op, 200000, 1, 1), 1);
    EXPECT_OK(redop_set_threads(op, 4));
    ck_assert_int_eq(threads_that_add(op, 1000, 1, 1), 1);
    ck_assert_int_eq(threads_that_add(op, 200000, 4, 1), 4);
    EXPECT_OK(redop_set_threads(op, 1));
    ck_assert_int_eq(threads_that_add(op, 200000, 1, 1), 1);
    redop_free(&op);
}

TEST(helpers_round_as_the_caller_does)
{
    redop_op *op;
    EXPECT_OK(redop_create_kernel(&meeting, NULL, 0, &op));
    EXPECT_OK(redop_set_threads(op, 3));
    fesetround(FE_UPWARD);
    int threads = threads_that_add(op, 200000, 3, 1 + 0x1p-52);
    fesetround(FE_TONEAREST);
    ck_assert_int_eq(threads, 3);
    redop_free(&op);
}

static bool combines_rightly(subject *tried, size_t count)
{
    char *in = subject_values(tried, count, 1), *inout = subject_values(tried, count, 2);
    char *expected = subject_values(tried, count, 2);
    subject_reference(in, expected, count, MPI_DATATYPE_NULL, tried);
    MPI_Reduce_local(in, inout, (int)count, redop_mpi_type(tried->op), redop_mpi_op(tried->op));
    bool right = memcmp(inout, expected, count * tried->size) == 0;
    free(in);
    free(inout);
    free(expected);
    return right;
}

TEST(the_bits_stay_the_same)
{
    for (int i = 0; i <= SUBJECTS; i++) {
        subject tried = i < SUBJECTS ? subject_on_cpu(i, 0) : subject_on_cpu(CHAIN, 300004);
        for (int threads = 2; threads < 10; threads += 7) {
            EXPECT_OK(redop_set_threads(tried.op, threads));
            EXPECT(combines_rightly(&tried, LONG_BYTES / tried.size + threads), "kernel %d", i);
        }
        redop_free(&tried.op);
    }
}

static void *combine_repeatedly(void *tried)
{
    for (int round = 0; round < 8; round++)
        EXPECT(combines_rightly(tried, 70000 + round), "a concurrent combine is wrong");
    return NULL;
}

TEST(callers_share_the_threads)
{
    subject tried = subject_on_cpu(AFFINE, 0);
    EXPECT_OK(redop_set_threads(tried.op, 3));
    pthread_t callers[3];
    for (int i = 0; i < 3; i++)
        EXPECT(pthread_create(&callers[i], NULL, combine_repeatedly, &tried) == 0, "no thread");
    for (int i = 0; i < 3; i++)
        pthread_join(callers[i], NULL);
    redop_free(&tried.op);
}

TEST(a_forked_child_combines_alone)
{
    subject tried = subject_on_cpu(AFFINE, 0);
    EXPECT_OK(redop_set_threads(tried.op, 3));
    pid_t child = fork();
    if (child == 0) {
        alarm(30);
        _exit(!combines_rightly(&tried, LONG_BYTES / 12) || redop_set_threads(tried.op, 1));
    }
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0, "the child's status is %d", status);
    EXPECT(combines_rightly(&tried, LONG_BYTES / 12), "the parent's combine is wrong");
    redop_free(&tried.op);
}

static int thread_count(void)
{
    DIR *tasks = opendir("/proc/self/task");
    EXPECT(tasks, "cannot list the threads");
    int count = 0;
    while (readdir(tasks))
        count++;
    closedir(tasks);
    return count;
}

TEST(threads_end_with_their_op)
{
    int before = thread_count();
    subject tried = subject_on_cpu(BLEND, 0);
    EXPECT_OK(redop_set_threads(tried.op, 20));
    ck_assert_int_gt(thread_count(), before + 10);
    redop_free(&tried.op);
    /* A joined thread stays listed for a moment. */
    for (int i = 0; i < 5000 && thread_count() > before; i++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    ck_assert_int_le(thread_count(), before);
}

TEST(bad_requests_are_refused)
{
    subject tried = subject_on_cpu(BLEND, 0);
    redop_op *closure;
    EXPECT_OK(redop_create(subject_reference, &tried, NULL, 0, &closure));
    EXPECT_ERROR(redop_set_threads(NULL, 2), REDOP_ERR_ARG, "op is NULL");
    EXPECT_ERROR(redop_set_threads(tried.op, 0), REDOP_ERR_ARG, "threads is 0");
    EXPECT_ERROR(redop_set_threads(tried.op, REDOP_MAX_THREADS + 1), REDOP_ERR_LIMIT, "1 to 1024");
    EXPECT_ERROR(redop_set_threads(closure, 2), REDOP_ERR_ARG, "not a kernel op");
    redop_free(&closure);
    redop_free(&tried.op);
}
