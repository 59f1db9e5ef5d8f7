/* The caller and its helpers take blocks from one counter, so a helper that wakes late, or shares a
 * core, delays nobody. */
#include "devices/cpu/team.h"
#include "devices/cpu/pace.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LINE_BYTES = 64, MOST_BLOCK_BYTES = 64 << 10 };

/* A helper stays awake this long after its last work, since a collective's runs come in a stream.
 * Any thread that spins offers its core to others at the shorter interval. */
enum { LINGER_NS = 100000, YIELD_NS = 20000 };

/* The gate counts the helpers that may still enter in its high half, and those inside in its low.
 */
enum { INSIDE = 0xffff, VACANCY = 0x10000 };

struct job {
    const rdp_kernel *kernel;
    const char *left, *right;
    char *out;
    size_t count, block;
    int core;           /* the caller's */
    fenv_t environment; /* the caller's rounding and flush modes, for the same bits */
};

struct rdp_team {
    _Alignas(LINE_BYTES) atomic_uint gate;
    atomic_int result;
    atomic_size_t next;
    atomic_bool ending;
    _Alignas(LINE_BYTES) struct job job;
    char message[256];

    _Alignas(LINE_BYTES) atomic_bool taken; /* by a caller, who alone changes job and pace */
    rdp_pace pace;
    atomic_size_t sleepers; /* that nobody has yet woken */
    sem_t alarm;
    pid_t process; /* a forked child has this struct, but none of the threads */
    size_t helper_count;
    pthread_t helpers[];
};

static int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* One turn of a waiting loop. Returns the time. */
static int64_t spin(int64_t *yielded)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
    int64_t now = now_ns();
    if (now - *yielded > YIELD_NS) {
        sched_yield();
        *yielded = now;
    }
    return now;
}

/* Returns how many elements this thread combined. */
static size_t work(struct rdp_team *team)
{
    const struct job *job = &team->job;
    const rdp_kernel *kernel = job->kernel;
    size_t done = 0;
    for (size_t start; (start = atomic_fetch_add(&team->next, job->block)) < job->count;) {
        size_t rest = job->count - start, offset = start * kernel->element_size;
        size_t count = rest < job->block ? rest : job->block;
        int result = kernel->loop(job->left + offset, job->right + offset, job->out + offset, count,
                                  kernel->element_size, kernel->state);
        if (result && atomic_compare_exchange_strong(&team->result, &(int){0}, result))
            snprintf(team->message, sizeof team->message, "%s", redop_last_error());
        done += count;
    }
    atomic_fetch_and(&team->gate, INSIDE);
    return done;
}

static bool enter(struct rdp_team *team)
{
    unsigned gate = atomic_load(&team->gate);
    while (gate >= VACANCY)
        if (atomic_compare_exchange_weak(&team->gate, &gate, gate - VACANCY + 1))
            return true;
    return false;
}

static bool claim_sleeper(struct rdp_team *team)
{
    size_t sleepers = atomic_load(&team->sleepers);
    while (sleepers > 0)
        if (atomic_compare_exchange_weak(&team->sleepers, &sleepers, sleepers - 1))
            return true;
    return false;
}

/* A caller opens the gate and then counts sleepers, so one side always sees the other. */
static void sleep_until_needed(struct rdp_team *team)
{
    atomic_fetch_add(&team->sleepers, 1);
    if (atomic_load(&team->gate) >= VACANCY && claim_sleeper(team))
        return;
    while (sem_wait(&team->alarm) != 0)
        continue;
}

static void *help(void *argument)
{
    struct rdp_team *team = argument;
    int64_t active = now_ns() - LINGER_NS, yielded = active;
    while (!atomic_load(&team->ending)) {
        if (enter(team)) {
            fesetenv(&team->job.environment);
            work(team);
            bool in_the_way = sched_getcpu() == team->job.core;
            atomic_fetch_sub(&team->gate, 1);
            active = now_ns() - (in_the_way ? LINGER_NS : 0);
        } else if (spin(&yielded) - active >= LINGER_NS) {
            sleep_until_needed(team);
            active = yielded = now_ns();
        }
    }
    return NULL;
}

/* Each thread gets a few blocks, of whole cache lines unless elements are scarce. */
static size_t block_of(size_t count, size_t size, size_t threads)
{
    size_t block = count / (4 * threads), most = MOST_BLOCK_BYTES / size;
    block = block < most ? block : most;
    return block > LINE_BYTES ? block - block % LINE_BYTES : block > 0 ? block : 1;
}

static int share(struct rdp_team *team, size_t helpers, rdp_timing *timing, int64_t start)
{
    fegetenv(&team->job.environment);
    atomic_store_explicit(&team->next, 0, memory_order_relaxed);
    atomic_store_explicit(&team->result, 0, memory_order_relaxed);
    atomic_store(&team->gate, (unsigned)helpers * VACANCY);
    size_t awake = team->helper_count - atomic_load(&team->sleepers);
    for (size_t woken = awake; woken < helpers && claim_sleeper(team); woken++)
        sem_post(&team->alarm);
    /* One that was put on this core would not see a short run before it is over. */
    if (rdp_pace_is_trying(&team->pace, timing))
        sched_yield();

    int64_t posted = now_ns();
    timing->own_count = work(team);
    int64_t now = now_ns(), yielded = now;
    timing->own_ns = now - posted;
    while (atomic_load(&team->gate) != 0)
        now = spin(&yielded);
    timing->ns = now - start;
    int result = atomic_load(&team->result);
    return result == REDOP_ERR_OP ? RDP_FAIL(REDOP_ERR_OP, "%s", team->message) : result;
}

int rdp_team_run(const rdp_kernel *kernel, const void *left, const void *right, void *out,
                 size_t count)
{
    struct rdp_team *team = kernel->team;
    size_t size = kernel->element_size;
    if (rdp_pace_ignores(&team->pace, count, size) || atomic_exchange(&team->taken, true))
        return kernel->loop(left, right, out, count, size, kernel->state);

    size_t helpers = rdp_pace_helpers(&team->pace, count, size, team->helper_count);
    rdp_timing timing = {.count = count, .size = size, .helpers = helpers, .own_count = count};
    int64_t start = now_ns();
    int result;
    if (helpers == 0) {
        result = kernel->loop(left, right, out, count, size, kernel->state);
        timing.ns = timing.own_ns = now_ns() - start;
    } else {
        team->job = (struct job){.kernel = kernel,
                                 .left = left,
                                 .right = right,
                                 .out = out,
                                 .count = count,
                                 .block = block_of(count, size, helpers + 1),
                                 .core = sched_getcpu()};
        result = share(team, helpers, &timing, start);
    }
    rdp_pace_note(&team->pace, &timing);
    atomic_store_explicit(&team->taken, false, memory_order_release);
    return result;
}

void rdp_team_end(struct rdp_team *team)
{
    if (team && team->process == getpid()) {
        atomic_store(&team->ending, true);
        for (size_t i = 0; i < team->helper_count; i++)
            sem_post(&team->alarm);
        for (size_t i = 0; i < team->helper_count; i++)
            pthread_join(team->helpers[i], NULL);
        sem_destroy(&team->alarm);
    }
    free(team);
}

/* Helpers leave the program's signals to its own threads, and take only those for their faults. */
static int start_helpers(struct rdp_team *team, size_t count)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked, callers;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    int error = 0;
    while (team->helper_count < count &&
           !(error = pthread_create(&team->helpers[team->helper_count], NULL, help, team)))
        team->helper_count++;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (error)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY,
                        "redop_set_threads: thread %zu of %zu did not start (%s): ask for fewer",
                        team->helper_count + 2, count + 1, strerror(error));
    return REDOP_SUCCESS;
}

static int start_team(size_t helpers, struct rdp_team **started)
{
    size_t handle_lines = helpers * sizeof(pthread_t) / LINE_BYTES + 1;
    struct rdp_team *team = aligned_alloc(LINE_BYTES, sizeof *team + handle_lines * LINE_BYTES);
    if (!team)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "redop_set_threads: no memory for the threads");
    *team = (struct rdp_team){.process = getpid()};
    sem_init(&team->alarm, 0, 0);
    int status = start_helpers(team, helpers);
    if (status)
        rdp_team_end(team);
    else
        *started = team;
    return status;
}

int redop_set_threads(redop_op *op, int threads)
{
    int status = rdp_op_check(__func__, op);
    if (status)
        return status;
    if (threads < 1 || threads > REDOP_MAX_THREADS)
        return redop_fail(threads < 1 ? REDOP_ERR_ARG : REDOP_ERR_LIMIT,
                          "redop_set_threads: threads is %d: pass 1 to %d", threads,
                          REDOP_MAX_THREADS);
    if (!op->kernel)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_set_threads: the op is not a kernel op: write it "
                                       "with REDOP_KERNEL, or start threads in its function");
    struct rdp_team *team = NULL;
    if (threads > 1)
        status = start_team((size_t)threads - 1, &team);
    if (status)
        return status;
    rdp_team_end(op->kernel->team);
    op->kernel->team = team;
    return REDOP_SUCCESS;
}
