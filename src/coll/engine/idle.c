#include "coll/engine/idle.h"
#include "coll/team/quota.h"
#include "core/progress.h"

#include <sched.h>
#include <time.h>

/* Nanoseconds. A sleep adds at most a hundredth to the wait that came before it. */
enum { WAKEFUL = 20000000, SHARE_ASLEEP = 100, LONGEST_SLEEP = 500000, BUSY_TURN = 3000 };

/* Yielding saves no quota. The wait still outlasts the shortest sleep, or one rank's sleep would
 * send the next to sleep. */
enum { RATIONED_WAKEFUL = 200000, RATIONED_SHARE_ASLEEP = 8 };

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

int64_t rdp_nanoseconds(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/* Drives MPI, and guesses from the time that took whether it moved data. What an empty turn takes
 * depends on the MPI, its network and its peers. */
static bool mpi_is_busy(clockid_t clock)
{
    static _Thread_local int64_t quickest;
    int64_t start = read_clock(clock);
    rdp_mpi_progress();
    int64_t turn = read_clock(clock) - start;
    if (!quickest || turn < quickest)
        quickest = turn;
    return turn > 2 * quickest + BUSY_TURN;
}

void rdp_idle_slowly(rdp_patience *patience)
{
    int64_t start = rdp_nanoseconds();
    if (!patience->since)
        patience->since = start;
    int64_t waited = start - patience->since;
    bool is_rationed = atomic_load_explicit(&rdp_time_is_rationed, memory_order_relaxed);
    bool is_busy = mpi_is_busy(CLOCK_MONOTONIC);
    /* After a sleep a turn is slow anyway, for its cold caches, and so is one in which the MPI
     * yields. So a second one decides, by the dearer clock of the thread's own time. */
    if (waited < (is_rationed ? RATIONED_WAKEFUL : WAKEFUL) ||
        (is_busy && mpi_is_busy(CLOCK_THREAD_CPUTIME_ID))) {
        sched_yield();
        return;
    }
    int64_t sleep = waited / (is_rationed ? RATIONED_SHARE_ASLEEP : SHARE_ASLEEP);
    nanosleep(&(struct timespec){0, sleep < LONGEST_SLEEP ? (long)sleep : LONGEST_SLEEP}, NULL);
}
