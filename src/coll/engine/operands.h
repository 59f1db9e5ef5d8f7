/* The program's two buffers, and the way of elements between them and redop's own. */
#ifndef RDP_OPERANDS_H
#define RDP_OPERANDS_H

#include "coll/engine/combiner.h"
#include "coll/transport/bytes.h"
#include "devices/mirror.h"

typedef struct rdp_operands {
    const char *in;
    char *out;
    bool in_place;
    rdp_space in_space, out_space;
    rdp_mirror *mirrors; /* of packed elements on a device: the input's, then the result's */
} rdp_operands;

/* For an op with a binding: finds whose memory the buffers are, and waits for their writers. The
 * counts are of the datatype's elements. */
void rdp_operands_locate(rdp_operands *operands, rdp_combiner *combiner, size_t inputs,
                         size_t outputs);

/* After rdp_operands_locate, once the result is stored. */
void rdp_operands_close(rdp_operands *operands, rdp_combiner *combiner);

static inline char *rdp_element_at(const rdp_combiner *combiner, const char *buffer, size_t index)
{
    const rdp_typemap *map = combiner->element.map;
    ptrdiff_t extent = map ? (ptrdiff_t)map->layout.extent : (ptrdiff_t)combiner->element.size;
    return rdp_displace(buffer, (ptrdiff_t)(index * combiner->repeat) * extent);
}

/* Whether a buffer can be used as one of redop's own. */
static inline bool rdp_is_plain(const rdp_combiner *combiner, const char *buffer, rdp_space space)
{
    return combiner->element.form == RDP_DENSE && space == combiner->space &&
           (space == RDP_SPACE_HOST ||
            (uintptr_t)buffer % combiner->op->kernel->descriptor.element_alignment == 0);
}

/* These do nothing after damage. One that stays on a device is only queued. */
void rdp_move_with_device(rdp_combiner *combiner, char *to, rdp_space to_space, const char *from,
                          rdp_space from_space, size_t bytes);
void rdp_load(rdp_combiner *combiner, const rdp_operands *operands, size_t first, size_t count,
              char *to, rdp_space to_space);
void rdp_store(rdp_combiner *combiner, const rdp_operands *operands, size_t first, size_t count,
               const char *from, rdp_space from_space);

static inline void rdp_move(rdp_combiner *combiner, char *to, rdp_space to_space, const char *from,
                            rdp_space from_space, size_t bytes)
{
    if (combiner->damage)
        return;
    if (to_space == RDP_SPACE_HOST && from_space == RDP_SPACE_HOST)
        rdp_copy_bytes(to, from, bytes);
    else
        rdp_move_with_device(combiner, to, to_space, from, from_space, bytes);
}

#endif
