#include "coll/engine/combiner.h"

#include <stdlib.h>
#include <string.h>

void rdp_note_failure(rdp_combiner *combiner, int status)
{
    combiner->damage |= status == REDOP_ERR_MISMATCH ? RDP_MISMATCHED : RDP_SPOILED;
    if (!combiner->status) {
        combiner->status = status;
        combiner->message = strdup(redop_last_error());
    }
}

void rdp_await_device(rdp_combiner *combiner)
{
    const rdp_binding *binding = combiner->op->binding;
    rdp_note(combiner, binding->backend->wait(binding->index, binding->queue));
}

int rdp_combiner_close(rdp_combiner *combiner, const char *caller, bool is_affected)
{
    int status = combiner->status;
    if (status) {
        status =
            RDP_FAIL(status, "%s", combiner->message ? combiner->message : redop_strerror(status));
    } else if (combiner->damage & RDP_MISMATCHED) {
        status = RDP_FAIL(REDOP_ERR_MISMATCH,
                          "%s: other ranks disagree on the collective, count, datatype or root: "
                          "REDOP_CHECK=1 says which",
                          caller);
    } else if (combiner->damage && is_affected) {
        status = RDP_FAIL(REDOP_ERR_OP, "%s: the op failed on another rank, so the result is wrong",
                          caller);
    }
    free(combiner->message);
    free(combiner->unpacked);
    combiner->message = combiner->unpacked = NULL;
    return status;
}
