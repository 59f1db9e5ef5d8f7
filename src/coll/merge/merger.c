#include "coll/merge/merger.h"

void rdp_merge_note_failure(rdp_merger *merger, int status)
{
    rdp_note(&merger->job.combiner, status);
    if (!merger->header.cause) {
        merger->header.cause = (int16_t)status;
        merger->header.culprit = merger->engine->team->rank;
    }
}

char *rdp_merge_extend(rdp_merger *merger, redop_output *out, size_t bytes)
{
    if (rdp_merge_damage(merger))
        return NULL;
    char *room = rdp_output_extend(out, bytes);
    rdp_merge_note(merger, room ? REDOP_SUCCESS : REDOP_ERR_NO_MEMORY);
    return room;
}

void rdp_merge_append(rdp_merger *merger, redop_output *out, rdp_bytes run)
{
    char *room = run.size ? rdp_merge_extend(merger, out, run.size) : NULL;
    if (room)
        rdp_copy_bytes(room, run.bytes, run.size);
}

int rdp_merge_failure_elsewhere(const char *caller, int cause, int culprit)
{
    const char *what = cause == REDOP_ERR_OP          ? "the op failed"
                       : cause == REDOP_ERR_NO_MEMORY ? "memory ran out"
                       : cause == REDOP_ERR_ARG
                           ? "the input is not sorted, repeats a key or is not whole entries"
                           : redop_strerror(cause);
    return RDP_FAIL(cause, "%s: on rank %d, %s, so there is no result", caller, culprit, what);
}
