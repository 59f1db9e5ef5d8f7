/* Finds the program's MPI, and loads the core if it was built for that one. */
#ifndef RDP_LOADER_H
#define RDP_LOADER_H

#include "preload/bind.h"

#include <stdbool.h>

typedef struct rdp_targets {
    rdp_function *core; /* NULL if the call goes straight to next */
    rdp_function *next; /* NULL, after a message, if the process has no such function */
    bool next_is_profiler;
} rdp_targets;

/* What serves an exported name for the code at `caller`. twin is an MPI_ name's PMPI_ name, or
 * NULL. A profiler behind the shim that calls the twin goes first, so that it sees every call. */
rdp_targets rdp_resolve(const char *name, const char *twin, rdp_entry entry, const void *caller);

#endif
