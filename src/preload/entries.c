/* The core's function for each of the shim's names. */
#include "preload/endings.h"
#include "preload/in_use.h"
#include "preload/memory.h"
#include "preload/mpi_own.h"
#include "preload/route.h"
#include "preload/times.h"
#include "preload/tracking.h"

#define REDUCTION(list, which, mode, function)                                                     \
    {                                                                                              \
        .collective = (which), .send = send, .recv = recv, .type = type, .op = op, .comm = comm,   \
        .pass = (function), RDP_FIELDS_##list, RDP_FIELDS_##mode                                   \
    }

#define COUNT_OF_ROOTED count
#define COUNT_OF_ROOTLESS count
#define COUNT_OF_UNEVEN 0

#define TAKE(name, list, width, collective, mode)                                                  \
    static int pass_##name(const rdp_reduction *call)                                              \
    {                                                                                              \
        return PMPI_##name(RDP_ARGUMENTS(list, width, mode, call->));                              \
    }                                                                                              \
    static int enter_##name(RDP_PARAMETERS(list, width, mode))                                     \
    {                                                                                              \
        rdp_record *record = rdp_record_recall(comm);                                              \
        if (rdp_passes_at_once(record, COUNT_OF_##list, op))                                       \
            return PMPI_##name(RDP_ARGUMENTS(list, width, mode, ));                                \
        rdp_reduction call = REDUCTION(list, collective, mode, pass_##name);                       \
        return rdp_steer(&call, record);                                                           \
    }

#define COUNT(name, list, width, collective, mode)                                                 \
    static int enter_##name(RDP_PARAMETERS(list, width, mode),                                     \
                            int (*next)(RDP_PARAMETERS(list, width, mode)))                        \
    {                                                                                              \
        rdp_reduction call = REDUCTION(list, collective, mode, NULL);                              \
        uint64_t since = rdp_times_now();                                                          \
        int code = next(RDP_ARGUMENTS(list, width, mode, ));                                       \
        if (code == MPI_SUCCESS)                                                                   \
            rdp_note_mpis_request(&call, since);                                                   \
        return code;                                                                               \
    }

RDP_TAKEN(TAKE)
RDP_COUNTED(COUNT)
RDP_PERSISTENTS(COUNT)

rdp_function *rdp_preload_bind(rdp_entry entry, rdp_find_fn *find_hidden, const void *caller)
{
#define ENTERED(name, ...) [RDP_ENTRY_##name] = (rdp_function *)enter_##name,
#define WRAPPED(name, arity, function) [RDP_ENTRY_##name] = (rdp_function *)(function),
    static rdp_function *const entries[RDP_ENTRY_COUNT] = {
        [RDP_ENTRY_NOTE_OP] = (rdp_function *)rdp_note_op,
        RDP_TAKEN(ENTERED) RDP_COUNTED(ENTERED) RDP_PERSISTENTS(ENTERED) RDP_ENDINGS(WRAPPED)
            RDP_ALLOCATIONS(WRAPPED) RDP_STARTS(WRAPPED) RDP_WAITS(WRAPPED)};
    rdp_report_start();
    if (entry > RDP_ENTRY_REPORT && !rdp_reporting)
        return NULL;
    return rdp_find_mpi_own(find_hidden, caller) ? entries[entry] : NULL;
}
