#include "coll/engine/progress.h"
#include "core/progress.h"
#include "core/runtime.h"

#include <pthread.h>

/* The lock guards the queues and the list of teams that have one. A team's `busy` is held while its
 * first task runs. Below MPI_THREAD_MULTIPLE one thread at a time gets here, and neither costs an
 * atomic operation. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static rdp_link active_teams = RDP_LIST_INIT(active_teams);
static atomic_int active_count;

/* A session may bring threads to a team that was made without. */
static bool is_threaded(const rdp_team *team)
{
    return team->is_threaded ||
           atomic_load_explicit(&rdp_sessions_are_threaded, memory_order_relaxed);
}

static bool lock(const rdp_team *team)
{
    bool locks = is_threaded(team);
    if (locks)
        pthread_mutex_lock(&mutex);
    return locks;
}

static void unlock(bool locked)
{
    if (locked)
        pthread_mutex_unlock(&mutex);
}

/* For a counter that is only written under the lock. */
static int add(atomic_int *counter, int change)
{
    int value = atomic_load_explicit(counter, memory_order_relaxed) + change;
    atomic_store_explicit(counter, value, memory_order_release);
    return value;
}

static bool occupy(rdp_team *team)
{
    if (atomic_load_explicit(&team->busy, memory_order_relaxed))
        return false;
    if (is_threaded(team))
        return !atomic_exchange_explicit(&team->busy, true, memory_order_acquire);
    atomic_store_explicit(&team->busy, true, memory_order_relaxed);
    return true;
}

static void announce(rdp_task *task)
{
    if (task->when_done)
        task->when_done(task);
    else
        atomic_store_explicit(&task->is_done, true, memory_order_release);
}

/* Gives the team's first task one turn. The caller keeps the team alive. */
static bool run_first(rdp_team *team, bool may_spin)
{
    if (atomic_load_explicit(&team->pending, memory_order_acquire) == 0 || !occupy(team))
        return false;
    bool locked = lock(team);
    rdp_task *task =
        rdp_list_empty(&team->queue) ? NULL : RDP_MEMBER(team->queue.next, rdp_task, link);
    unlock(locked);
    rdp_headway headway = task ? rdp_task_advance(task, may_spin) : RDP_STUCK;
    if (headway == RDP_DONE) {
        locked = lock(team);
        rdp_list_remove(&task->link);
        if (add(&team->pending, -1) == 0) {
            rdp_list_remove(&team->active);
            add(&active_count, -1);
        }
        unlock(locked);
    }
    atomic_store_explicit(&team->busy, false, memory_order_release);
    if (headway == RDP_DONE)
        announce(task);
    return headway != RDP_STUCK;
}

bool rdp_progress_all(void)
{
    /* A task's own MPI calls come back here through the MPI's progress. */
    static _Thread_local bool is_inside;
    int turns = atomic_load_explicit(&active_count, memory_order_relaxed);
    if (turns == 0 || is_inside)
        return false;
    is_inside = true;
    bool moved = false;
    for (; turns > 0; turns--) {
        pthread_mutex_lock(&mutex);
        rdp_team *team =
            rdp_list_empty(&active_teams) ? NULL : RDP_MEMBER(active_teams.next, rdp_team, active);
        if (team) {
            rdp_list_remove(&team->active);
            rdp_list_append(&active_teams, &team->active);
            rdp_team_hold(team);
        }
        pthread_mutex_unlock(&mutex);
        moved = (team && run_first(team, false)) || moved;
        rdp_team_release(team);
    }
    is_inside = false;
    return moved;
}

void rdp_idle(rdp_patience *patience, bool crowded)
{
    if (rdp_spin(patience, crowded))
        return;
    if (rdp_progress_all())
        patience->since = 0;
    else
        rdp_idle_slowly(patience);
}

void rdp_task_submit(rdp_task *task)
{
    rdp_team *team = task->team;
    atomic_store_explicit(&task->is_done, false, memory_order_relaxed);
    /* The peers get this rank's first post before any bookkeeping. */
    if (atomic_load_explicit(&team->pending, memory_order_acquire) == 0 &&
        rdp_task_advance(task, false) == RDP_DONE) {
        announce(task);
        return;
    }
    bool locked = lock(team);
    rdp_list_append(&team->queue, &task->link);
    if (add(&team->pending, 1) == 1) {
        rdp_list_append(&active_teams, &team->active);
        add(&active_count, 1);
    }
    unlock(locked);
}

static bool is_done(const rdp_task *task)
{
    return atomic_load_explicit(&task->is_done, memory_order_acquire);
}

bool rdp_task_test(rdp_task *task)
{
    while (!is_done(task) && run_first(task->team, false))
        continue;
    return is_done(task);
}

void rdp_task_wait(rdp_task *task)
{
    for (rdp_patience patience = {0, 0}; !is_done(task);) {
        if (run_first(task->team, !task->team->crowded && patience.looks == 0))
            patience = (rdp_patience){0, 0};
        else
            rdp_idle(&patience, task->team->crowded);
    }
}

/* ---- Open MPI calls a list of functions in every wait, which its own collectives are on ---- */

typedef int opal_callback(void);
typedef int opal_registrar(opal_callback *callback);

static atomic_bool is_shared, has_asked;

static int when_mpi_waits(void)
{
    if (atomic_load_explicit(&active_count, memory_order_relaxed) == 0)
        return 0;
    rdp_progress_forbid();
    bool moved = rdp_progress_all();
    rdp_progress_allow();
    return moved;
}

static bool tell_open_mpi(const char *function)
{
    void *symbol = rdp_mpi_symbol(function);
    opal_registrar *registrar;
    memcpy(&registrar, &symbol, sizeof symbol);
    return symbol && registrar(when_mpi_waits) == 0;
}

static void stop_sharing(void)
{
    if (is_shared)
        tell_open_mpi("opal_progress_unregister");
    is_shared = has_asked = false;
}

bool rdp_progress_is_shared(void)
{
    static pthread_mutex_t asking = PTHREAD_MUTEX_INITIALIZER;
    if (has_asked)
        return is_shared;
    pthread_mutex_lock(&asking);
    if (!has_asked) {
        is_shared = tell_open_mpi("opal_progress_register");
        rdp_at_finalize(RDP_STAGE_OPS, stop_sharing);
        has_asked = true;
    }
    pthread_mutex_unlock(&asking);
    return is_shared;
}
