#include "core/runtime.h"
#include "core/error.h"
#include "core/objects.h"
#include "core/vendor.h"

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

enum { MAX_HOOKS = 8 };

atomic_bool rdp_running;
static atomic_bool is_ending, world_is_watched, world_has_ended;
static atomic_uint life;

static pthread_mutex_t hook_lock = PTHREAD_MUTEX_INITIALIZER;
static void (*hooks[RDP_STAGE_COUNT][MAX_HOOKS])(void);
static int hook_count[RDP_STAGE_COUNT];

void rdp_at_finalize(rdp_stage stage, void (*hook)(void))
{
    pthread_mutex_lock(&hook_lock);
    int i = 0;
    while (i < hook_count[stage] && hooks[stage][i] != hook)
        i++;
    assert(i < MAX_HOOKS);
    if (i == hook_count[stage])
        hooks[stage][hook_count[stage]++] = hook;
    pthread_mutex_unlock(&hook_lock);
}

/* The thread that ends MPI is the only one in it by now. */
static void run_hooks(rdp_stage stage)
{
    while (hook_count[stage] > 0)
        hooks[stage][--hook_count[stage]]();
}

static void end(void)
{
    atomic_store(&is_ending, true);
    atomic_store(&rdp_running, false);
    run_hooks(RDP_STAGE_OPS);
    run_hooks(RDP_STAGE_DEVICES);
    life++;
}

static void end_world(void *unused)
{
    (void)unused;
    bool is_last = rdp_session_count == 0;
    if (is_last)
        end();
    atomic_store(&world_has_ended, true);
    atomic_store(&is_ending, false);
}

static int on_delete(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm;
    (void)key;
    (void)value;
    end_world(unused);
    return MPI_SUCCESS;
}

void *rdp_mpi_symbol(const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);
    if (symbol)
        return symbol;
    void *library = rdp_object_hold((uintptr_t)PMPI_Init);
    symbol = library ? dlsym(library, name) : NULL;
    rdp_object_release(library);
    return symbol;
}

static int watch_world(void)
{
    int key;
    int status = RDP_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    if (status)
        return status;
    status = RDP_MPI(MPI_Comm_set_attr, MPI_COMM_WORLD, key, NULL);
    int freed = RDP_MPI(MPI_Comm_free_keyval, &key);
    return status ? status : freed;
}

/* MPI_COMM_WORLD's attributes go after MPI_COMM_SELF's, whose callbacks may still wait on an op.
 * Open MPI 5 drops them without their callbacks, but has a clean-up list, which 4 lacks. */
static int watch_end(void)
{
    void *symbol = rdp_mpi_symbol("opal_finalize_append_cleanup");
    if (!symbol || rdp_open_mpi_release() < RDP_RELEASE(5, 0))
        return watch_world();
    void (*append)(void (*)(void *), const char *, void *);
    memcpy(&append, &symbol, sizeof symbol);
    append(end_world, "redop", NULL);
    return REDOP_SUCCESS;
}

/* Threads that race each set a watch, so none relies on one that may yet fail. Only the first to
 * fire finds any hooks. */
static int watch_once(void)
{
    if (world_is_watched)
        return REDOP_SUCCESS;
    int status = watch_end();
    if (!status)
        world_is_watched = true;
    return status;
}

bool rdp_world_usable(void)
{
    int initialized, finalized;
    /* A wrong no would release ops that MPI can still call. */
    if (MPI_Initialized(&initialized) != MPI_SUCCESS || MPI_Finalized(&finalized) != MPI_SUCCESS)
        return world_is_watched && !world_has_ended;
    return initialized && !finalized && !world_has_ended;
}

bool rdp_mpi_usable(void)
{
    return rdp_session_count > 0 || rdp_world_usable();
}

unsigned rdp_mpi_life(void)
{
    return life;
}

uint64_t rdp_origin_now(void)
{
    if (rdp_session_count == 0)
        return RDP_WORLD_ORIGIN;
    return rdp_world_usable() ? RDP_UNKNOWN_ORIGIN : rdp_sole_session();
}

bool rdp_origin_usable(uint64_t origin)
{
    if (origin == RDP_WORLD_ORIGIN)
        return rdp_world_usable();
    return origin == RDP_UNKNOWN_ORIGIN ? rdp_mpi_usable() : rdp_session_serial_is_open(origin);
}

MPI_Group rdp_job_group(void)
{
    MPI_Group group;
    if (!rdp_world_usable())
        return rdp_sessions_job_group();
    return PMPI_Comm_group(MPI_COMM_WORLD, &group) == MPI_SUCCESS ? group : MPI_GROUP_NULL;
}

#ifdef MPI_SESSION_NULL
#define OR_A_SESSION ", with no session open that redop knows of: see redop_attach_session"
#else
#define OR_A_SESSION ""
#endif

static int start_in_world(const char *caller)
{
    int initialized, finalized;
    int status = RDP_MPI(MPI_Initialized, &initialized);
    if (!status)
        status = RDP_MPI(MPI_Finalized, &finalized);
    if (status)
        return status;
    if (!initialized)
        return RDP_FAIL(REDOP_ERR_STATE, "%s was called before MPI_Init" OR_A_SESSION, caller);
    if (finalized || world_has_ended)
        return RDP_FAIL(REDOP_ERR_STATE, "%s was called after MPI_Finalize" OR_A_SESSION, caller);
    return watch_once();
}

int rdp_runtime_start(const char *caller)
{
    int status = rdp_vendor_check(caller);
    if (status)
        return status;
    if (is_ending)
        return RDP_FAIL(REDOP_ERR_STATE,
                        "%s was called after MPI_Finalize or the last "
                        "MPI_Session_finalize had begun",
                        caller);
    /* MPI keeps pointers to this code from here on, so the hold is never released. */
    rdp_object_hold((uintptr_t)on_delete);
    status = rdp_session_count > 0 ? REDOP_SUCCESS : start_in_world(caller);
    if (!status)
        atomic_store(&rdp_running, true);
    return status;
}

#ifdef MPI_SESSION_NULL

/* A session that opens while the last one closes waits, and then finds redop ready to start. */
static pthread_mutex_t session_lock = PTHREAD_MUTEX_INITIALIZER;

int rdp_runtime_attach(const char *caller, MPI_Session session)
{
    int status = rdp_vendor_check(caller);
    pthread_mutex_lock(&session_lock);
    if (!status && !rdp_session_is_open(session))
        status = rdp_session_add(session);
    pthread_mutex_unlock(&session_lock);
    return status;
}

/* Intel MPI's first session starts the world too, and its last ends it, though MPI_Finalized never
 * says so. Only the watch tells, so it is set whether or not redop runs. */
int rdp_runtime_detach(MPI_Session session)
{
    int status = REDOP_SUCCESS;
    pthread_mutex_lock(&session_lock);
    bool is_last = rdp_session_count == 1 && rdp_session_is_open(session);
    if (is_last && rdp_world_usable()) {
        rdp_object_hold((uintptr_t)on_delete);
        status = watch_once();
    } else if (is_last) {
        end();
    }
    rdp_session_remove(session);
    if (is_last)
        atomic_store(&is_ending, false);
    pthread_mutex_unlock(&session_lock);
    return status;
}

#endif
