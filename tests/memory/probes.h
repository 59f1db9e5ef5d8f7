/* What the tests of shared memory and of the heap library both look at. */
#ifndef PROBES_H
#define PROBES_H

#include "harness.h"
#include "memory/shared.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* From redop_alloc, with every byte set to `byte` unless that is negative. */
char *allocate_filled(size_t bytes, int byte);

bool holds_only(const void *block, size_t bytes, int byte);

/* The memory that the kernel has given to this process's shared file. */
size_t shared_bytes_held(void);

/* Of all that this process maps. */
size_t address_space_bytes(void);

/* A child ends with _exit. This waits for it, and is true if its status was 0. */
bool succeeded(pid_t child);

/* Runs `check` in a forked child. */
bool holds_in_child(bool (*check)(void));

#endif
