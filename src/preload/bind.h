/* All that the shim knows of the core. It names no MPI type, since the shim has no MPI. */
#ifndef RDP_BIND_H
#define RDP_BIND_H

#include "preload/names.h"

#include <dlfcn.h>
#include <string.h>

typedef void rdp_function(void);

/* The function of this name that the shim hides from the code at `caller`, or NULL. */
typedef rdp_function *rdp_find_fn(const char *name, const void *caller);

/* Gives the core's function for an entry, or NULL if the MPI lacks one that the core needs. */
typedef rdp_function *rdp_bind_fn(rdp_entry entry, rdp_find_fn *find_hidden, const void *caller);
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
