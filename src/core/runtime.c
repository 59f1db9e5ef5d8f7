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
static atomic_bool ended;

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

/* MPI_Finalize is the process's only thread in MPI by now. */
static void run_hooks(rdp_stage stage)
{
    while (hook_count[stage] > 0)
        hooks[stage][--hook_count[stage]]();
}

static void end(void *unused)
{
    (void)unused;
    atomic_store(&rdp_running, false);
    atomic_store(&ended, true);
    run_hooks(RDP_STAGE_OPS);
    run_hooks(RDP_STAGE_DEVICES);
}

static int on_delete(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm;
    (void)key;
    (void)value;
    end(unused);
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
    append(end, "redop", NULL);
    return REDOP_SUCCESS;
}

bool rdp_mpi_usable(void)
{
    int initialized, finalized;
    /* A wrong no would release ops that MPI can still call. */
    if (MPI_Initialized(&initialized) != MPI_SUCCESS || MPI_Finalized(&finalized) != MPI_SUCCESS)
        return atomic_load(&rdp_running);
    return initialized && !finalized;
}

int rdp_runtime_start(const char *caller)
{
    int initialized, finalized;
    int status = rdp_vendor_check(caller);
    if (!status)
        status = RDP_MPI(MPI_Initialized, &initialized);
    if (!status)
        status = RDP_MPI(MPI_Finalized, &finalized);
    if (status)
        return status;
    if (!initialized)
        return RDP_FAIL(REDOP_ERR_STATE, "%s was called before MPI_Init", caller);
    if (finalized || atomic_load(&ended))
        return RDP_FAIL(REDOP_ERR_STATE, "%s was called after MPI_Finalize", caller);

    /* MPI keeps pointers to this code from here on, so the hold is never released. */
    rdp_object_hold((uintptr_t)on_delete);
    /* Threads that race each set a watch, so none relies on one that may yet fail. Only the first
     * to fire finds any hooks. */
    status = watch_end();
    if (!status)
        atomic_store(&rdp_running, true);
    return status;
}
