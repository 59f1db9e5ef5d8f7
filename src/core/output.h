/* The buffers that merges write, and how a merge op is called. */
#ifndef RDP_OUTPUT_H
#define RDP_OUTPUT_H

#include "core/op.h"

#include <stdlib.h>

/* Bytes that somebody else owns. */
typedef struct rdp_bytes {
    const char *bytes;
    size_t size;
} rdp_bytes;

/* All zero at first. */
struct redop_output {
    char *bytes;
    size_t size, capacity;
    size_t peak;    /* the most that a merge has asked for */
    size_t refused; /* what it last asked for, if there was no memory for that */
    bool is_lent;   /* bytes is not from malloc */
};

/* Makes room for `bytes` in all, and keeps the contents. It sets no message. */
bool rdp_output_reserve(redop_output *out, size_t bytes);

/* Makes the output longer, and returns where the new bytes are. NULL, with this thread's message
 * set, if there is no memory. */
char *rdp_output_extend(redop_output *out, size_t bytes);

static inline rdp_bytes rdp_output_bytes(const redop_output *out)
{
    return (rdp_bytes){out->bytes, out->size};
}

static inline void rdp_output_free(redop_output *out)
{
    if (out->bytes && !out->is_lent)
        free(out->bytes);
    *out = (redop_output){0};
}

/* out = left (op) right. Returns a redop code. */
int rdp_op_merge(const redop_op *op, rdp_bytes left, rdp_bytes right, redop_output *out);

#endif
