#include "core/runtime.h"
#include "core/error.h"
#include "core/objects.h"

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#if defined(OPEN_MPI)
#define OWN_BANNER "Open MPI"
#define FOREIGN_BANNER "MPICH"
#elif defined(MPICH_VERSION)
#define OWN_BANNER "MPICH"
#define FOREIGN_BANNER "Open MPI"
#endif

enum { MAX_HOOKS = 8 };

atomic_bool rdp_running;
static atomic_bool ended;
static atomic_bool watching;
static atomic_bool known;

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

static int watch_world(void)
{
    int key;
    int status = RDP_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    if (status)
        return status;
    status = RDP_MPI(MPI_Comm_set_attr, MPI_COMM_WORLD, key, NULL);
    MPI_Comm_free_keyval(&key);
    return status;
}

/* MPI_COMM_WORLD's attributes go after MPI_COMM_SELF's, whose callbacks may still wait on an op. */
static int watch_end(void)
{
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION >= 5
    /* Open MPI 5 drops those attributes without their callbacks, but has a clean-up list. */
    void *library = rdp_object_hold((uintptr_t)PMPI_Finalize);
    void *symbol = dlsym(library ? library : RTLD_DEFAULT, "opal_finalize_append_cleanup");
    if (symbol) {
        void (*append)(void (*)(void *), const char *, void *);
        memcpy(&append, &symbol, sizeof symbol);
        append(end, "redop", NULL);
        return REDOP_SUCCESS;
    }
#endif
    return watch_world();
}

/* This uses no handle, so it is safe in a process whose MPI is not the one in our mpi.h. */
static int identify_mpi(const char *caller)
{
#ifdef OWN_BANNER
    char banner[8192 + MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    MPI_Get_library_version(banner, &length);
    if (strncmp(banner, FOREIGN_BANNER, strlen(FOREIGN_BANNER)) == 0)
        return RDP_FAIL(REDOP_ERR_ABI,
                        "%s: this redop was built for " OWN_BANNER
                        ", but the program runs on " FOREIGN_BANNER
                        ": build redop with the program's MPI",
                        caller);
    atomic_store(&known, strncmp(banner, OWN_BANNER, strlen(OWN_BANNER)) == 0);
#else
    (void)caller;
#endif
    return REDOP_SUCCESS;
}

bool rdp_mpi_is_known(void)
{
    return atomic_load(&known);
}

bool rdp_mpi_usable(void)
{
    int initialized, finalized;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    return initialized && !finalized;
}

int rdp_runtime_start(const char *caller)
{
    int status = identify_mpi(caller);
    if (status)
        return status;
    int initialized;
    MPI_Initialized(&initialized);
    if (!initialized)
        return RDP_FAIL(REDOP_ERR_STATE, "%s was called before MPI_Init", caller);
    if (atomic_load(&ended) || !rdp_mpi_usable())
        return RDP_FAIL(REDOP_ERR_STATE, "%s was called after MPI_Finalize", caller);
    /* A second thread need not wait: MPI_Finalize cannot start until the first has returned. */
    if (atomic_exchange(&watching, true))
        return REDOP_SUCCESS;

    /* MPI keeps pointers to this code from here on, so the hold is never released. */
    rdp_object_hold((uintptr_t)on_delete);
    status = watch_end();

    atomic_store(status ? &watching : &rdp_running, !status);
    return status;
}
