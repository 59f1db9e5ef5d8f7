/* Finds the program's MPI, and loads the core if it was built for that one. */
#ifndef RDP_LOADER_H
#define RDP_LOADER_H

#include "preload/bind.h"

/* The function that serves this exported name: the core's, or else the one that the shim hides from
 * the code at `caller`. NULL, after a message, if the process has no such function. */
rdp_function *rdp_resolve(const char *name, rdp_entry entry, const void *caller);

#endif
