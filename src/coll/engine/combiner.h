/* What one reduction combines with, where, and what has gone wrong so far. */
#ifndef RDP_COMBINER_H
#define RDP_COMBINER_H

#include "coll/engine/element.h"
#include "coll/transport/ring.h"
#include "devices/backend.h"

typedef struct rdp_combiner {
    const redop_op *op;
    MPI_Datatype type;
    rdp_element element;
    size_t repeat; /* how many of the datatype's elements travel as one */
    size_t size;   /* of those together */

    rdp_space space;    /* of the data that it combines */
    bool keeps_to_host; /* it combines on the CPU, whatever the op's device */
    char *scratch;      /* twice RDP_MAX_FAST_ELEMENT bytes of host memory */
    char *spare;        /* on a device: room for the longest run that is combined */
    char *pinned;       /* on a device: RDP_CHUNK_BYTES */
    char *unpacked;     /* from malloc, for copies of the op's operands */

    unsigned damage; /* RDP_DAMAGE bits: once one is set, nothing more is combined or moved */
    int status;      /* this rank's first failure */
    char *message;   /* its cause, since another thread may ask for it */
} rdp_combiner;

/* Field by field: compilers clear a struct this large with an instruction that is slow to start. */
static inline void rdp_combiner_open(rdp_combiner *combiner, const redop_op *op, MPI_Datatype type,
                                     const rdp_element *element, size_t repeat)
{
    combiner->op = op;
    combiner->type = type;
    combiner->element = *element;
    combiner->repeat = repeat;
    combiner->size = element->size * repeat;
    combiner->space = RDP_SPACE_HOST;
    combiner->keeps_to_host = !op->binding || !op->binding->combines;
    combiner->scratch = combiner->spare = combiner->pinned = combiner->unpacked = NULL;
    combiner->damage = 0;
    combiner->status = REDOP_SUCCESS;
    combiner->message = NULL;
}

void rdp_note_failure(rdp_combiner *combiner, int status);

static inline void rdp_note(rdp_combiner *combiner, int status)
{
    if (status)
        rdp_note_failure(combiner, status);
}

/* Waits for the work that is queued on the op's device, damage or not, so that none is left. */
void rdp_await_device(rdp_combiner *combiner);

/* Frees what the combiner holds, and returns its outcome with this thread's message set. Another
 * rank's failure counts only if `is_affected`. */
int rdp_combiner_close(rdp_combiner *combiner, const char *caller, bool is_affected);

#endif
