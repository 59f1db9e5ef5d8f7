#include "agreement.h"
#include "coll/entry.h"

#include <stdatomic.h>

/* Openings of any size up to this meet each other's messages. */
enum { MOST_OPENING_BYTES = 2048 };

uint64_t rdpy_mix(uint64_t tag, uint64_t word)
{
    return rdp_mix(tag, word);
}

static int allreduce_tagged(uint64_t tag, const void *send, void *recv, MPI_Count count,
                            MPI_Datatype type, const redop_op *op, MPI_Comm comm)
{
    rdp_checked_call checked;
    checked.call = (rdp_call){RDP_ALLREDUCE, 0, send, recv, count, type, op, comm, NULL};
    rdp_team *team;
    int status = rdp_enter_blocking("redop_allreduce", &checked, &team);
    if (!status) {
        checked.element.layout = rdp_mix(checked.element.layout, tag);
        status = rdp_run_blocking(team, &checked);
    }
    rdp_call_release(&checked);
    return status;
}

int rdpy_agree(uint64_t tag, MPI_Comm comm)
{
    static _Atomic(redop_op *) shared;
    if (!atomic_load(&shared)) {
        redop_op *made, *none = NULL;
        int status = redop_wrap(MPI_BOR, &made);
        if (status)
            return status;
        if (!atomic_compare_exchange_strong(&shared, &none, made))
            redop_free(&made);
    }
    unsigned char byte = 0;
    return allreduce_tagged(tag, MPI_IN_PLACE, &byte, 1, MPI_UNSIGNED_CHAR, shared, comm);
}

int rdpy_agree_and_allreduce(uint64_t tag, const void *send, void *recv, MPI_Count count,
                             size_t bytes, MPI_Datatype type, redop_op *op, MPI_Comm comm,
                             bool *has_agreed)
{
    bool is_short = bytes > 0 && bytes <= MOST_OPENING_BYTES;
    int status =
        is_short ? allreduce_tagged(tag, send, recv, count, type, op, comm) : rdpy_agree(tag, comm);
    *has_agreed = status != REDOP_ERR_MISMATCH;
    return status || is_short ? status : redop_allreduce(send, recv, count, type, op, comm);
}
