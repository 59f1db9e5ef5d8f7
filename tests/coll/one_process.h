/* Stands in for memory/shared.h where ranks are threads: a place is an address. It takes no lock,
 * so it orders nothing that ThreadSanitizer should see unordered. */
#ifndef ONE_PROCESS_H
#define ONE_PROCESS_H

#include "memory/shared.h"

#include <stdatomic.h>

/* Blocks that have not been released. */
extern atomic_int blocks_in_use;

/* Which of the coming allocations is refused, from 1; 0 for none. */
extern atomic_int allocation_to_refuse;

#endif
