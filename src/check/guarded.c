#include "check/guarded.h"
#include "core/error.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum {
    GUARD_BYTES = 1 << 16,
    MIN_GUARD_SLOTS = 2,
    SPARE_BYTES = 1 << 24, /* costs nothing until it is written */
    ALIGNMENT = 4096
};

int rdp_guarded_open(rdp_guarded *buffer, const rdp_element_type *element, size_t capacity)
{
    size_t extent = element->extent, guard = GUARD_BYTES / extent + MIN_GUARD_SLOTS;
    size_t bytes = (capacity + 2 * guard) * extent;
    *buffer = (rdp_guarded){.extent = extent,
                            .start = -(ptrdiff_t)guard,
                            .end = (ptrdiff_t)(capacity + guard),
                            .mapped = 2 * (bytes + SPARE_BYTES) + ALIGNMENT};
    char *mapping =
        mmap(NULL, buffer->mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory for a buffer of %zu bytes", buffer->mapped);
    buffer->mapping = mapping;
    buffer->expected = mapping + guard * extent;
    /* What must be aligned is the element's address, not its slot's. */
    char *slots = buffer->expected + bytes + SPARE_BYTES;
    buffer->slots = slots + ((uintptr_t)element->lower_bound - (uintptr_t)slots) % ALIGNMENT;
    return REDOP_SUCCESS;
}

void rdp_guarded_close(rdp_guarded *buffer)
{
    if (buffer->mapping)
        munmap(buffer->mapping, buffer->mapped);
}

static char *expected_at(const rdp_guarded *buffer, ptrdiff_t index)
{
    return buffer->expected + index * (ptrdiff_t)buffer->extent;
}

void rdp_guarded_set(const rdp_guarded *buffer, ptrdiff_t index, const char *slot)
{
    memcpy(expected_at(buffer, index), slot, buffer->extent);
    memcpy(rdp_guarded_slot(buffer, index), slot, buffer->extent);
}

bool rdp_guarded_restore(const rdp_guarded *buffer, ptrdiff_t from, ptrdiff_t to,
                         ptrdiff_t *changed)
{
    from = from < buffer->start ? buffer->start : from;
    to = to > buffer->end ? buffer->end : to;
    size_t bytes = (size_t)(to - from) * buffer->extent, same = 0;
    char *actual = rdp_guarded_slot(buffer, from);
    const char *expected = expected_at(buffer, from);
    if (memcmp(actual, expected, bytes) == 0)
        return false;
    while (actual[same] == expected[same])
        same++;
    *changed = from + (ptrdiff_t)(same / buffer->extent);
    memcpy(actual, expected, bytes);
    return true;
}
