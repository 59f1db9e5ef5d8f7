/* Which socket, NUMA node and shared cache each core has, from hwloc. Thread-safe. */
#ifndef RDP_HARDWARE_H
#define RDP_HARDWARE_H

#include "coll/plan/grouping.h"

#include <sched.h>

/* Writes the keys below the node: of each kind, that of the object which holds all these cores, or
 * 0. False, with nothing written, if they are the whole machine or there is no hwloc. Only the
 * first call takes time. */
bool rdp_hardware_locate(const cpu_set_t *cores, rdp_location *location);

#endif
