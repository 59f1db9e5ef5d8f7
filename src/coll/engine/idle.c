#include "coll/engine/idle.h"
#include "core/progress.h"

#include <sched.h>
#include <time.h>

/* Nanoseconds. A sleep adds at most a hundredth to the wait that came before it. */
enum { WAKEFUL = 20000000, SHARE_ASLEEP = 100, LONGEST_SLEEP = 500000, BUSY_TURN = 3000 };

int64_t rdp_nanoseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

void rdp_idle_slowly(rdp_patience *patience)
{
    rdp_mpi_progress();
    int64_t start = rdp_nanoseconds();
    if (!patience->since)
        patience->since = start;
    int64_t waited = start - patience->since;
    if (waited < WAKEFUL) {
        sched_yield();
        return;
    }
    /* The first turn warmed the caches. If a second takes long too, the MPI is moving data. */
    rdp_mpi_progress();
    if (rdp_nanoseconds() - start < BUSY_TURN) {
        long sleep =
            waited / SHARE_ASLEEP < LONGEST_SLEEP ? (long)(waited / SHARE_ASLEEP) : LONGEST_SLEEP;
        nanosleep(&(struct timespec){0, sleep}, NULL);
    } else {
        sched_yield();
    }
}
