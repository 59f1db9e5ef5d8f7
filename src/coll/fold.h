/* Combines and copies runs of dense elements for one reduction, and remembers what went wrong. */
#ifndef RDP_FOLD_H
#define RDP_FOLD_H

#include "coll/bytes.h"
#include "devices/backend.h"

/* The largest element on a fast path, and the size of a folder's scratch space. */
#define RDP_MAX_FAST_ELEMENT ((size_t)64 << 10)

typedef struct rdp_folder {
    const redop_op *op;
    MPI_Datatype type;
    size_t size;       /* of an element */
    redop_loop_ *loop; /* three operands; NULL if the op has only two */
    const void *state;
    uintptr_t misalignment; /* address bits that the loop needs clear */
    char *scratch;
    bool on_device; /* one of the caller's buffers is device memory */
    bool resident;  /* the input is, and can be combined there and shared between processes */
    bool spoiled;   /* data that this rank holds is wrong, through its own failure or another's */
    int status;     /* this rank's first failure */
} rdp_folder;

/* out = sources[0] (op) (sources[1] (op) ...), for n >= 1. out may equal any source. Once the
 * folder is spoiled it does nothing. */
void rdp_fold(rdp_folder *folder, const char *const *sources, int n, char *out, size_t count);

static inline void rdp_folder_note(rdp_folder *folder, int status)
{
    if (status && !folder->status) {
        folder->status = status;
        folder->spoiled = true;
    }
}

/* Waits for work on the op's device, spoiled or not, so that none is left running. */
void rdp_folder_wait(rdp_folder *folder, void *queue);

void rdp_copy_with_device(rdp_folder *folder, void *to, const void *from, size_t bytes);

/* memcpy, where either side may be one of the caller's buffers. */
static inline void rdp_copy(rdp_folder *folder, void *to, const void *from, size_t bytes)
{
    if (folder->on_device)
        rdp_copy_with_device(folder, to, from, bytes);
    else
        rdp_copy_bytes(to, from, bytes);
}

static inline size_t rdp_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Where part `part` starts when count things are dealt into `parts` even runs. */
static inline size_t rdp_share_start(size_t count, int part, int parts)
{
    size_t whole = count / (size_t)parts, rest = count % (size_t)parts;
    return whole * (size_t)part + rest * (size_t)part / (size_t)parts;
}

#endif
