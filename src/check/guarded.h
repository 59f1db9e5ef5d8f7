/* A buffer to hand an op that may write where it should not. Its slots are followed and preceded by
 * guards, whose contents are known, and those by spare memory that absorbs wilder writes. */
#ifndef RDP_CHECK_GUARDED_H
#define RDP_CHECK_GUARDED_H

#include "check/element.h"

typedef struct rdp_guarded {
    char *slots;    /* the first slot */
    char *expected; /* the same place in a copy that the op never sees */
    size_t extent;
    ptrdiff_t start, end; /* the slots that exist, guards included; start is negative */
    char *mapping;
    size_t mapped;
} rdp_guarded;

/* Room for capacity elements. Close it after a failure too. */
int rdp_guarded_open(rdp_guarded *buffer, const rdp_element_type *element, size_t capacity);
void rdp_guarded_close(rdp_guarded *buffer);

static inline char *rdp_guarded_slot(const rdp_guarded *buffer, ptrdiff_t index)
{
    return buffer->slots + index * (ptrdiff_t)buffer->extent;
}

/* Writes a slot, and expects it to stay so. */
void rdp_guarded_set(const rdp_guarded *buffer, ptrdiff_t index, const char *slot);

/* Puts back what is expected in slots [from, to), as far as they exist. If any had changed, it
 * returns true and *changed gets the first. */
bool rdp_guarded_restore(const rdp_guarded *buffer, ptrdiff_t from, ptrdiff_t to,
                         ptrdiff_t *changed);

#endif
