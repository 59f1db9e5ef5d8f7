/* Which NUMA node memory is on. */
#ifndef RDP_LOCALITY_H
#define RDP_LOCALITY_H

#include <stdbool.h>
#include <stddef.h>

/* Whether some of these pages have no memory, or have it on another node than this thread's. False
 * if the system will not say, or if the program has a memory policy of its own. */
bool rdp_pages_are_astray(char *start, size_t bytes);

#endif
