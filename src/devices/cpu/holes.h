/* Whether a datatype has holes, found with no lock and no allocation if it has none. */
#ifndef RDP_HOLES_H
#define RDP_HOLES_H

#include "devices/typemap.h"

#include <stdatomic.h>

enum { RDP_HOLES_BITS = 7 };

/* Predefined datatypes that were found to have none. */
extern __attribute__((visibility("hidden"))) _Atomic(MPI_Datatype) rdp_solid[1 << RDP_HOLES_BITS];

static inline size_t rdp_holes_slot(MPI_Datatype type)
{
    return (uint32_t)(uintptr_t)type * 0x9e3779b1u >> (32 - RDP_HOLES_BITS);
}

static inline bool rdp_known_solid(MPI_Datatype type)
{
    return atomic_load_explicit(&rdp_solid[rdp_holes_slot(type)], memory_order_relaxed) == type;
}

/* *map is NULL if the data fills the extent, and else lasts as long as the datatype. */
int rdp_holes_of(MPI_Datatype type, const rdp_typemap **map);

#endif
