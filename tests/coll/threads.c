/* redop_set_threads in redop's own collectives. */
#include "trial.h"

#include <pthread.h>
#include <redop/kernel.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_t caller;
static atomic_long by_helpers;

/* Slow enough that helpers get a turn on a busy machine. */
static void note_thread(void)
{
    if (pthread_equal(caller, pthread_self()))
        usleep(50);
    else
        by_helpers++;
}

REDOP_KERNEL_RUN(
    noted, typedef int noted_elem; typedef void noted_state;
    static inline void noted_combine(const int *in, int *inout, size_t count, size_t size,
                                     const void *s) {
        note_thread();
        for (size_t i = 0; i < count; i++)
            inout[i] += in[i];
    })

TEST(an_ops_threads_combine_in_the_collectives)
{
    enum { COUNT = 1 << 19 };
    int *memories[2] = {malloc(sizeof(int[2 * COUNT]))};
    EXPECT_OK(redop_alloc(sizeof(int[2 * COUNT]), MPI_COMM_WORLD, &memories[1]));
    caller = pthread_self();
    redop_op *op;
    EXPECT_OK(redop_create_kernel(&noted, NULL, REDOP_COMMUTES, &op));
    EXPECT_OK(redop_set_threads(op, 3));
    for (int turn = 0; turn < 2 * UNEVEN_SCATTER; turn++) {
        int *send = memories[turn % 2], *recv = send + COUNT;
        size_t count = is_scatter(turn / 2) ? COUNT / (size_t)world_size : COUNT;
        for (int i = 0; i < COUNT; i++)
            send[i] = 1;
        by_helpers = 0;
        EXPECT_OK(
            trial_call(turn / 2, send, recv, (MPI_Count)count, MPI_INT, op, 0, MPI_COMM_WORLD));
        for (size_t i = 0; i < trial_share(turn / 2, count, 0, MPI_COMM_WORLD).outputs; i += 997)
            EXPECT(recv[i] == world_size, "wrong at %zu", i);
        long all = by_helpers;
        MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        EXPECT(all > 0, "no helper combined in turn %d", turn);
    }
    redop_free(&op);
    EXPECT_OK(redop_dealloc(memories[1]));
    free(memories[0]);
}
