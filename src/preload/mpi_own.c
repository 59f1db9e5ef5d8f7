#include "preload/mpi_own.h"
#include "preload/reduction.h"

#include <stdatomic.h>

/* core.map keeps these definitions to the core. */
#define DEFINE(name, list, width, collective, mode)                                                \
    static _Atomic(rdp_function *) own_##name;                                                     \
    int PMPI_##name(RDP_PARAMETERS(list, width, mode))                                             \
    {                                                                                              \
        rdp_function *own = atomic_load_explicit(&own_##name, memory_order_relaxed);               \
        return ((__typeof__(PMPI_##name) *)own)(RDP_ARGUMENTS(list, width, mode, ));               \
    }

RDP_TAKEN(DEFINE)

bool rdp_find_mpi_own(rdp_find_fn *find_hidden, const void *caller)
{
#define ROW(name, ...) {"PMPI_" #name, &own_##name},
    static const struct {
        const char *name;
        _Atomic(rdp_function *) *own;
    } rows[] = {RDP_TAKEN(ROW)};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (!*rows[i].own)
            *rows[i].own = find_hidden(rows[i].name, caller);
        if (!*rows[i].own)
            return false;
    }
    return true;
}
