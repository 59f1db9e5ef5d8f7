/* Which bytes of an element a datatype has, in the order of its signature. */
#ifndef RDP_TYPEMAP_H
#define RDP_TYPEMAP_H

#include "devices/layout.h"

#include <stdatomic.h>
#include <stdint.h>

/* Never changes, so threads may share it. Runs that adjoin in order are one. */
typedef struct rdp_typemap {
    rdp_layout layout;
    MPI_Count lower_bound;
    bool predefined; /* its handle is never freed or given out again */
    uint64_t hash;   /* of the runs and the extent; 0 for one run that fills the extent */
    size_t run_count;
    const rdp_run *runs;
} rdp_typemap;

/* Works on any datatype, and is quick for one that was asked about before. The map outlives the
 * datatype, until it is released. Releasing NULL is a no-op, and releasing calls no MPI function.
 */
int rdp_typemap_hold(MPI_Datatype type, const rdp_typemap **map);
void rdp_typemap_release(const rdp_typemap *map);

/* The same with no hold, for a caller that knows the datatype will outlive its use of the map. */
int rdp_typemap_find(MPI_Datatype type, const rdp_typemap **map);

/* rdp_typemap_find, except that *map is NULL if the data is enough to fill the extent. A named
 * datatype of that kind never costs a lock or an allocation. */
int rdp_typemap_of_holes(MPI_Datatype type, const rdp_typemap **map);

/* Live datatypes for which that gave NULL. */
enum { RDP_SOLID_BITS = 7 };
extern __attribute__((visibility("hidden"))) _Atomic(MPI_Datatype) rdp_solid[1 << RDP_SOLID_BITS];

static inline size_t rdp_typemap_slot(MPI_Datatype type, int bits)
{
    return (size_t)((uintptr_t)type * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

static inline bool rdp_typemap_known_solid(MPI_Datatype type)
{
    return atomic_load_explicit(&rdp_solid[rdp_typemap_slot(type, RDP_SOLID_BITS)],
                                memory_order_relaxed) == type;
}

/* Each moves the data of count elements on the host, and touches no hole. A buffer may be
 * MPI_BOTTOM. Packed elements are layout.size bytes apart. */
void rdp_typemap_copy(const rdp_typemap *map, void *to, const void *from, size_t count);
void rdp_typemap_pack(const rdp_typemap *map, void *packed, const void *from, size_t count);
void rdp_typemap_unpack(const rdp_typemap *map, void *to, const void *packed, size_t count);

#endif
