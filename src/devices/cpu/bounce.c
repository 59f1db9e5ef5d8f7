#include "devices/cpu/bounce.h"
#include "core/error.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 8192, THREADED_BLOCK_BYTES = 512 << 10, LINE_BYTES = 64 };

/* A copy takes address space for its holes, so data may be only so thinly spread. */
enum { MOST_BYTES_FOR_HOLES = 1 << 30, MOST_THINNING = 16 };

/* A copy of a run has the bytes from `low` past its address to `high` past its last element's. */
struct bounds {
    ptrdiff_t low, high;
};

static ptrdiff_t least(MPI_Count a, MPI_Count b)
{
    return (ptrdiff_t)(a < b ? a : b);
}

static ptrdiff_t greatest(MPI_Count a, MPI_Count b)
{
    return (ptrdiff_t)(a > b ? a : b);
}

/* The program's struct starts at the datatype's lower bound, or else at the element's address. */
static struct bounds bounds_of(const rdp_typemap *map)
{
    const rdp_layout *layout = &map->layout;
    struct bounds bounds = {(ptrdiff_t)layout->first, (ptrdiff_t)layout->end};
    const MPI_Count starts[] = {map->lower_bound, 0};
    for (int i = 0; i < 2; i++)
        if (starts[i] <= layout->first && layout->end <= starts[i] + layout->extent)
            bounds = (struct bounds){least(bounds.low, starts[i]),
                                     greatest(bounds.high, starts[i] + layout->extent)};
    return bounds;
}

static char *at(const void *buffer, ptrdiff_t offset)
{
    return (char *)((uintptr_t)buffer + (uintptr_t)offset);
}

/* The address of a copy whose bytes start in the first `alignment` of room. */
static char *place(char *room, ptrdiff_t low, size_t alignment, const void *aligned_as)
{
    char *address = at(room, -low);
    return at(address, (ptrdiff_t)(((uintptr_t)aligned_as - (uintptr_t)address) & (alignment - 1)));
}

/* Holes inside the run come along if they can. Those at its ends are zero. */
static void fetch(const rdp_bounce *bounce, struct bounds bounds, char *copy, const void *from,
                  size_t count)
{
    const rdp_layout *layout = &bounce->map->layout;
    if (!bounce->reads_holes && rdp_typemap_is_sparse(bounce->map)) {
        rdp_typemap_copy(bounce->map, copy, from, count);
        return;
    }
    ptrdiff_t first;
    size_t span = rdp_layout_span(layout, count, &first);
    memset(at(copy, bounds.low), 0, (size_t)(first - bounds.low));
    memcpy(at(copy, first), at(from, first), span);
    memset(at(copy, first) + span, 0, (size_t)(bounds.high - layout->end));
}

static int no_memory(size_t bytes)
{
    return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to copy %zu bytes of an op's operand", bytes);
}

int rdp_bounce_run(const rdp_bounce *bounce, const void *in, void *inout, size_t count)
{
    const rdp_typemap *map = bounce->map;
    struct bounds bounds = bounds_of(map);
    size_t extent = (size_t)map->layout.extent;
    size_t step = (bounce->threaded ? THREADED_BLOCK_BYTES : BLOCK_BYTES) / extent;
    step = step > count ? count : step > 0 ? step : 1;
    size_t alignment = bounce->alignment > LINE_BYTES ? bounce->alignment : LINE_BYTES;
    size_t bytes = (step - 1) * extent + (size_t)(bounds.high - bounds.low) + alignment;
    char small[2 * (BLOCK_BYTES + 4 * LINE_BYTES)];
    char *room = 2 * bytes <= sizeof small ? small : malloc(2 * bytes);
    if (!room)
        return no_memory(2 * bytes);

    bool misaligned = bounce->alignment && (uintptr_t)in & (bounce->alignment - 1);
    bool cut_before = bounds.low<map->layout.first, cut_after = bounds.high> map->layout.end;
    int status = REDOP_SUCCESS;
    for (size_t done = 0, now; done < count && !status; done += now) {
        now = count - done < step ? count - done : step;
        const char *left = at(in, (ptrdiff_t)(done * extent));
        char *result = at(inout, (ptrdiff_t)(done * extent));
        if (misaligned || (cut_before && done == 0) || (cut_after && done + now == count)) {
            char *copy = place(room, bounds.low, alignment, bounce->alignment ? NULL : left);
            fetch(bounce, bounds, copy, left, now);
            left = copy;
        }
        char *right = place(room + bytes, bounds.low, alignment, bounce->alignment ? NULL : result);
        fetch(bounce, bounds, right, result, now);
        status = bounce->combine(bounce->context, left, right, now);
        if (!status)
            rdp_typemap_copy(map, result, right, now);
    }
    if (room != small)
        free(room);
    return status;
}

/* For data that lies all over the address space. `in` is written only if the op wrote to it. */
static int restore_input(const rdp_bounce *bounce, const void *in, void *inout, size_t count)
{
    size_t bytes = count * (size_t)bounce->map->layout.size;
    char *before = malloc(2 * bytes);
    if (!before)
        return no_memory(2 * bytes);
    rdp_typemap_pack(bounce->map, before, in, count);
    int status = bounce->combine(bounce->context, in, inout, count);
    rdp_typemap_pack(bounce->map, before + bytes, in, count);
    if (in != inout && memcmp(before, before + bytes, bytes) != 0)
        rdp_typemap_unpack(bounce->map, (void *)in, before, count);
    free(before);
    return status;
}

int rdp_bounce_input(const rdp_bounce *bounce, const void *in, void *inout, size_t count)
{
    const rdp_layout *layout = &bounce->map->layout;
    struct bounds bounds = bounds_of(bounce->map);
    ptrdiff_t low;
    size_t bytes = rdp_layout_span(layout, count, &low) + LINE_BYTES;
    low -= (ptrdiff_t)layout->first - bounds.low;
    bytes += (size_t)(layout->first - bounds.low + bounds.high - layout->end);
    if (bytes > MOST_BYTES_FOR_HOLES && bytes / MOST_THINNING > count * (size_t)layout->size)
        return restore_input(bounce, in, inout, count);

    char small[BLOCK_BYTES];
    char *room = bytes <= sizeof small ? small : malloc(bytes);
    if (!room)
        return no_memory(bytes);
    char *copy = place(room, low, LINE_BYTES, in);
    if (layout->end - layout->first <= layout->extent)
        fetch(bounce, bounds, copy, in, count);
    else
        rdp_typemap_copy(bounce->map, copy, in, count);
    int status = bounce->combine(bounce->context, copy, inout, count);
    if (room != small)
        free(room);
    return status;
}
