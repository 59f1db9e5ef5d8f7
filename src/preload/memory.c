#include "preload/memory.h"
#include "core/runtime.h"
#include "core/settings.h"
#include "memory/process.h"

#include <string.h>

/* Blocks are whole pages, and short buffers are never read in place. */
enum { LEAST_SHARED = 16 << 10, ALIGNMENT = 64 };

/* A key may ask for a kind of memory, or an alignment, and only the MPI knows them all. */
static bool asks_nothing(MPI_Info info)
{
    int keys = 1;
    return info == MPI_INFO_NULL ||
           (info && PMPI_Info_get_nkeys(info, &keys) == MPI_SUCCESS && keys == 0);
}

int rdp_alloc_mem(MPI_Aint bytes, MPI_Info info, void *baseptr,
                  int (*next)(MPI_Aint, MPI_Info, void *))
{
    bool share = true;
    void *base = NULL;
    if (bytes >= LEAST_SHARED && baseptr && rdp_mpi_usable() && asks_nothing(info) &&
        !rdp_setting_flag("REDOP_SHARED_MEMORY", &share) && share)
        base =
            rdp_arena_allocate(rdp_process_arena(), RDP_FOR_ALLOC, (size_t)bytes, ALIGNMENT).start;
    if (!base)
        return next(bytes, info, baseptr);
    memcpy(baseptr, &base, sizeof base);
    return MPI_SUCCESS;
}

int rdp_free_mem(void *base, int (*next)(void *))
{
    return base && rdp_arena_free(rdp_process_arena(), RDP_FOR_ALLOC, base) ? MPI_SUCCESS
                                                                            : next(base);
}
