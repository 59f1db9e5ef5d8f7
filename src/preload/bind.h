/* All that the shim knows of the core. It names no MPI type, since the shim has no MPI. */
#ifndef RDP_BIND_H
#define RDP_BIND_H

#include <dlfcn.h>
#include <string.h>

typedef void rdp_function(void);

typedef enum rdp_entry {
    RDP_C_REDUCE,
    RDP_C_ALLREDUCE,
    RDP_C_SCATTER,
    RDP_C_LARGE_REDUCE,
    RDP_C_LARGE_ALLREDUCE,
    RDP_C_LARGE_SCATTER,
    RDP_C_FREE,
    RDP_C_DISCONNECT,
    RDP_C_FINALIZE,
    RDP_FORTRAN_REDUCE,
    RDP_FORTRAN_ALLREDUCE,
    RDP_FORTRAN_SCATTER,
    RDP_FORTRAN_FREE,
    RDP_FORTRAN_DISCONNECT,
    RDP_FORTRAN_FINALIZE,
    RDP_F08_FREE,
    RDP_F08_DISCONNECT,
    RDP_F08_FINALIZE,
    RDP_ENTRY_COUNT
} rdp_entry;

/* Gives the function that serves an entry from now on. next is the one that the program would have
 * called, and scope is a dlopen handle for the library that brought it into the process. */
typedef rdp_function *rdp_bind_fn(rdp_entry entry, rdp_function *next, void *scope);
__attribute__((visibility("default"))) rdp_bind_fn rdp_preload_bind;

/* dlsym that leaves no error behind for the program's dlerror to find. */
static inline void *rdp_look_up(void *scope, const char *name)
{
    void *symbol = dlsym(scope, name);
    if (!symbol)
        dlerror();
    return symbol;
}

static inline rdp_function *rdp_as_function(void *symbol)
{
    rdp_function *function;
    memcpy(&function, &symbol, sizeof symbol);
    return function;
}

#endif
