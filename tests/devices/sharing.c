/* How a kernel op's threads share a stream of short runs. The times here are made up. */
#include "devices/cpu/pace.h"
#include "harness.h"

#include <pthread.h>
#include <redop/kernel.h>

enum { RUNS = 10000, HELPERS = 3 };

/* How many of RUNS runs of doubles are shared, if each takes one time alone and another shared. */
static int runs_shared(rdp_pace *pace, size_t count, int64_t alone_ns, int64_t shared_ns)
{
    int shared = 0;
    for (int i = 0; i < RUNS; i++) {
        if (rdp_pace_ignores(pace, count, 8))
            continue;
        size_t helpers = rdp_pace_helpers(pace, count, 8, HELPERS), parts = helpers + 1;
        EXPECT(helpers <= HELPERS, "%zu helpers", helpers);
        rdp_pace_note(pace, &(rdp_timing){count, 8, helpers, helpers ? shared_ns : alone_ns,
                                          count / parts, alone_ns / (int64_t)parts});
        shared += helpers > 0;
    }
    return shared;
}

TEST(runs_are_shared_while_that_pays)
{
    rdp_pace pace = {0};
    ck_assert_int_gt(runs_shared(&pace, 2048, 40000, 15000), RUNS * 98 / 100);
    ck_assert_int_lt(runs_shared(&pace, 2048, 40000, 60000), RUNS * 4 / 100);
    ck_assert_int_gt(runs_shared(&pace, 2048, 40000, 15000), RUNS * 97 / 100);
    ck_assert_int_lt(runs_shared(&(rdp_pace){0}, 2048, 500, 1500), RUNS * 4 / 100);
}

TEST(trials_that_lose_a_time_slice_become_rare)
{
    ck_assert_int_lt(runs_shared(&(rdp_pace){0}, 8192, 8000, 3000000), 10);
}

TEST(a_runs_cost_counts_as_well_as_its_length)
{
    ck_assert_int_eq(runs_shared(&(rdp_pace){0}, 100, 50, 10), 0);
    ck_assert_int_gt(runs_shared(&(rdp_pace){0}, 100, 50000, 15000), RUNS * 98 / 100);
    ck_assert_int_eq(runs_shared(&(rdp_pace){0}, 1 << 20, 400000, 400000), RUNS);
}

static pthread_t caller;
static atomic_size_t by_helpers;

REDOP_KERNEL_RUN(
    churn, typedef uint64_t churn_elem; typedef void churn_state;

    static inline void churn_combine(const uint64_t *in, uint64_t *inout, size_t count, size_t size,
                                     const void *s) {
        if (!pthread_equal(pthread_self(), caller))
            by_helpers += count;
        for (size_t i = 0; i < count; i++)
            for (volatile int turn = 0; turn < 8; turn++)
                inout[i] += in[i];
    })

TEST(helpers_join_a_stream_of_short_runs_and_each_element_is_combined_once)
{
    enum { COUNT = 2048 };
    static uint64_t in[COUNT], inout[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        in[i] = i;
    caller = pthread_self();
    redop_op *op;
    EXPECT_OK(redop_create_kernel(&churn, NULL, 0, &op));
    EXPECT_OK(redop_set_threads(op, HELPERS + 1));
    size_t runs = 0;
    for (; runs < 2000 || (by_helpers == 0 && runs < 500000); runs++) {
        EXPECT_OK(redop_reduce_local(in, inout, COUNT, MPI_UINT64_T, op));
        for (size_t i = 0; i < COUNT; i++)
            EXPECT(inout[i] == 8 * i * (runs + 1), "element %zu of run %zu", i, runs);
    }
    ck_assert_uint_gt(by_helpers, 0);
    EXPECT_OK(redop_free(&op));
}
