/* Which bytes of an element a datatype has, in the order of its signature. */
#ifndef RDP_TYPEMAP_H
#define RDP_TYPEMAP_H

#include "devices/layout.h"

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

/* Each moves the data of count elements on the host, and touches no hole. A buffer may be
 * MPI_BOTTOM. Packed elements are layout.size bytes apart. */
void rdp_typemap_copy(const rdp_typemap *map, void *to, const void *from, size_t count);
void rdp_typemap_pack(const rdp_typemap *map, void *packed, const void *from, size_t count);
void rdp_typemap_unpack(const rdp_typemap *map, void *to, const void *packed, size_t count);

#endif
