#include "devices/cpu/holes.h"
#include "core/error.h"
#include "devices/recipe.h"

_Atomic(MPI_Datatype) rdp_solid[1 << RDP_HOLES_BITS];

/* A derived datatype's handle may come to mean another, so it is measured each time. */
static _Atomic(MPI_Datatype) derived[1 << RDP_HOLES_BITS];

int rdp_holes_of(MPI_Datatype type, const rdp_typemap **map)
{
    *map = NULL;
    if (rdp_known_solid(type))
        return REDOP_SUCCESS;
    MPI_Count size, lower_bound, extent;
    int status = RDP_MPI(MPI_Type_size_x, type, &size);
    if (!status)
        status = RDP_MPI(MPI_Type_get_extent_x, type, &lower_bound, &extent);
    if (status)
        return status;
    if (size < extent)
        return rdp_typemap_find(type, map);
    size_t slot = rdp_holes_slot(type);
    if (atomic_load_explicit(&derived[slot], memory_order_relaxed) != type) {
        bool predefined = rdp_combiner_is_predefined(rdp_combiner_of(type));
        atomic_store_explicit(predefined ? &rdp_solid[slot] : &derived[slot], type,
                              memory_order_relaxed);
    }
    return REDOP_SUCCESS;
}
