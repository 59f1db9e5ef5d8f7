/* MPICH spins without yielding, so with more ranks than cores each message waits out a time slice.
 * Preloaded into the tests, this yields whenever UCX has nothing to do. */
#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

typedef unsigned progress_fn(void *worker);

unsigned ucp_worker_progress(void *worker)
{
    static _Atomic(void *) next;
    if (!next)
        next = dlsym(RTLD_NEXT, "ucp_worker_progress");
    /* A plugin's MPI is outside the global scope. */
    if (!next)
        next = dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), "ucp_worker_progress");
    void *symbol = next;
    progress_fn *progress;
    memcpy(&progress, &symbol, sizeof symbol);
    unsigned events = progress(worker);
    if (events == 0)
        sched_yield();
    return events;
}
