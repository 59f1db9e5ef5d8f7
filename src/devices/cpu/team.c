/* The caller and its helpers take blocks from one counter, so a helper that wakes late, or shares a
 * core, delays nobody. */
#include "devices/cpu/team.h"

#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A thread is worth waking for a share of this many bytes. */
enum { BLOCK_BYTES = 64 << 10, LEAST_SHARE_BYTES = 256 << 10 };

struct job {
    const rdp_kernel *kernel;
    const char *left, *right;
    char *out;
    size_t count, block;
    fenv_t environment; /* the caller's rounding and flush modes, for the same bits */
    atomic_size_t next;
    atomic_int result;
    char message[256];
};

struct rdp_team {
    pid_t process; /* a forked child has this struct, but none of the threads */
    pthread_mutex_t lock;
    pthread_cond_t work_posted, work_done;
    struct job *job; /* NULL while the team is free */
    size_t vacancies, working;
    bool ending;
    size_t helper_count;
    pthread_t helpers[];
};

static void work_on(struct job *job)
{
    const rdp_kernel *kernel = job->kernel;
    for (size_t start; (start = atomic_fetch_add(&job->next, job->block)) < job->count;) {
        size_t rest = job->count - start, offset = start * kernel->element_size;
        int result = kernel->loop(job->left + offset, job->right + offset, job->out + offset,
                                  rest < job->block ? rest : job->block, kernel->element_size,
                                  kernel->state);
        if (result && atomic_compare_exchange_strong(&job->result, &(int){0}, result))
            snprintf(job->message, sizeof job->message, "%s", redop_last_error());
    }
}

static void *help(void *argument)
{
    struct rdp_team *team = argument;
    pthread_mutex_lock(&team->lock);
    while (!team->ending) {
        if (team->vacancies == 0) {
            pthread_cond_wait(&team->work_posted, &team->lock);
            continue;
        }
        struct job *job = team->job;
        team->vacancies--;
        team->working++;
        pthread_mutex_unlock(&team->lock);
        fesetenv(&job->environment);
        work_on(job);
        pthread_mutex_lock(&team->lock);
        team->vacancies = 0;
        if (--team->working == 0)
            pthread_cond_signal(&team->work_done);
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

/* False if another caller has the team. */
static bool post(struct rdp_team *team, struct job *job, size_t helpers)
{
    pthread_mutex_lock(&team->lock);
    bool is_free = !team->job;
    if (is_free) {
        team->job = job;
        team->vacancies = helpers;
    }
    pthread_mutex_unlock(&team->lock);
    if (is_free && helpers >= team->helper_count)
        pthread_cond_broadcast(&team->work_posted);
    else if (is_free)
        while (helpers-- > 0)
            pthread_cond_signal(&team->work_posted);
    return is_free;
}

static void withdraw(struct rdp_team *team)
{
    pthread_mutex_lock(&team->lock);
    team->vacancies = 0;
    while (team->working > 0)
        pthread_cond_wait(&team->work_done, &team->lock);
    team->job = NULL;
    pthread_mutex_unlock(&team->lock);
}

int rdp_team_run(const rdp_kernel *kernel, const void *left, const void *right, void *out,
                 size_t count)
{
    struct rdp_team *team = kernel->team;
    size_t size = kernel->element_size, shares = count * size / LEAST_SHARE_BYTES;
    shares = shares < count ? shares : count;
    if (shares < 2 || team->process != getpid())
        return kernel->loop(left, right, out, count, size, kernel->state);

    struct job job = {.kernel = kernel,
                      .left = left,
                      .right = right,
                      .out = out,
                      .count = count,
                      .block = (BLOCK_BYTES + size - 1) / size};
    fegetenv(&job.environment);
    bool posted = post(team, &job, shares - 1);
    work_on(&job);
    if (posted)
        withdraw(team);
    return job.result == REDOP_ERR_OP ? RDP_FAIL(REDOP_ERR_OP, "%s", job.message) : job.result;
}

void rdp_team_end(struct rdp_team *team)
{
    if (team && team->process == getpid()) {
        pthread_mutex_lock(&team->lock);
        team->ending = true;
        pthread_mutex_unlock(&team->lock);
        pthread_cond_broadcast(&team->work_posted);
        for (size_t i = 0; i < team->helper_count; i++)
            pthread_join(team->helpers[i], NULL);
        pthread_cond_destroy(&team->work_done);
        pthread_cond_destroy(&team->work_posted);
        pthread_mutex_destroy(&team->lock);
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
    struct rdp_team *team = malloc(sizeof *team + helpers * sizeof *team->helpers);
    if (!team)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "redop_set_threads: no memory for the threads");
    *team = (struct rdp_team){.process = getpid(),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .work_posted = PTHREAD_COND_INITIALIZER,
                              .work_done = PTHREAD_COND_INITIALIZER};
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
