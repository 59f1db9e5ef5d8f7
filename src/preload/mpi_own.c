#include "preload/mpi_own.h"
#include "preload/reduction.h"

#include <stdatomic.h>

/* core.map keeps these definitions to the core. */
#define DEFINE(name, parameters, width, collective)                                                \
    static _Atomic(rdp_function *) own_##name;                                                     \
    int PMPI_##name RDP_##parameters(width)                                                        \
    {                                                                                              \
        rdp_function *own = atomic_load_explicit(&own_##name, memory_order_relaxed);               \
        return ((int(*) RDP_##parameters(width))own)RDP_##parameters##_ARGUMENTS(width, );         \
    }

RDP_REDUCTIONS(DEFINE)

bool rdp_find_mpi_own(rdp_find_fn *find_hidden, const void *caller)
{
#define ROW(name, ...) {"PMPI_" #name, &own_##name},
    static const struct {
        const char *name;
        _Atomic(rdp_function *) *own;
    } rows[] = {RDP_REDUCTIONS(ROW)};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (!*rows[i].own)
            *rows[i].own = find_hidden(rows[i].name, caller);
        if (!*rows[i].own)
            return false;
    }
    return true;
}
