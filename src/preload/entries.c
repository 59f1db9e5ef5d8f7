/* The core's function for each of the shim's names. */
#include "preload/endings.h"
#include "preload/in_use.h"
#include "preload/mpi_own.h"
#include "preload/route.h"

#define DEFINE(name, parameters, width, collective)                                                \
    static int pass_##name(const rdp_reduction *call)                                              \
    {                                                                                              \
        return PMPI_##name RDP_##parameters##_ARGUMENTS(width, call->);                            \
    }                                                                                              \
    static int take_##name RDP_##parameters(width)                                                 \
    {                                                                                              \
        rdp_record *record = rdp_record_recall(comm);                                              \
        if (rdp_passes_at_once(record, count, op))                                                 \
            return PMPI_##name RDP_##parameters##_ARGUMENTS(width, );                              \
        rdp_reduction call = {                                                                     \
            collective, RDP_##parameters##_ROOT, send, recv, count, type, op, comm, pass_##name};  \
        return rdp_steer(&call, record);                                                           \
    }

RDP_REDUCTIONS(DEFINE)

rdp_function *rdp_preload_bind(rdp_entry entry, rdp_find_fn *find_hidden, const void *caller)
{
#define TAKEN(name, ...) [RDP_ENTRY_##name] = (rdp_function *)take_##name,
#define WRAPPED(name, arity, function) [RDP_ENTRY_##name] = (rdp_function *)(function),
    static rdp_function *const entries[RDP_ENTRY_COUNT] = {
        [RDP_ENTRY_NOTE_OP] = (rdp_function *)rdp_note_op,
        RDP_REDUCTIONS(TAKEN) RDP_WRAPPED(WRAPPED)};
    rdp_report_start();
    return rdp_find_mpi_own(find_hidden, caller) ? entries[entry] : NULL;
}
