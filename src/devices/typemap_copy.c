/* Moves elements' data by their map. Addresses are integers, since a buffer may be MPI_BOTTOM. */
#include "devices/typemap.h"

#include <string.h>

/* A block of elements stays in the first-level cache while each of its runs is copied in turn. */
enum { BLOCK_BYTES = 8192 };

struct side {
    uintptr_t at, stride;
    bool packed;
};

/* Two moves of constant width, which may overlap, cover any length from width to twice that. */
static inline void copy_short(struct side to, struct side from, size_t bytes, size_t count,
                              size_t width)
{
    for (size_t tail = bytes - width; count > 0; count--) {
        memcpy((void *)to.at, (const void *)from.at, width);
        if (tail)
            memcpy((void *)(to.at + tail), (const void *)(from.at + tail), width);
        to.at += to.stride;
        from.at += from.stride;
    }
}

static inline void copy_run(struct side to, struct side from, size_t bytes, size_t count)
{
    if (bytes > 64)
        copy_short(to, from, bytes, count, bytes);
    else if (bytes >= 32)
        copy_short(to, from, bytes, count, 32);
    else if (bytes >= 16)
        copy_short(to, from, bytes, count, 16);
    else if (bytes >= 8)
        copy_short(to, from, bytes, count, 8);
    else if (bytes >= 4)
        copy_short(to, from, bytes, count, 4);
    else if (bytes >= 2)
        copy_short(to, from, bytes, count, 2);
    else
        copy_short(to, from, bytes, count, 1);
}

static struct side side_of(const rdp_typemap *map, const void *buffer, bool packed)
{
    return (struct side){(uintptr_t)buffer,
                         (uintptr_t)(packed ? map->layout.size : map->layout.extent), packed};
}

static struct side at_run(struct side side, rdp_run run, size_t packed_offset)
{
    side.at += side.packed ? packed_offset : (uintptr_t)run.first;
    return side;
}

static void move(const rdp_typemap *map, struct side to, struct side from, size_t count)
{
    size_t size = (size_t)map->layout.size;
    if (count == 0 || size == 0)
        return;
    if (map->run_count == 1 && map->layout.size == map->layout.extent) {
        memcpy((void *)at_run(to, *map->runs, 0).at, (const void *)at_run(from, *map->runs, 0).at,
               count * size);
        return;
    }
    size_t block = count;
    if (map->run_count > 1 && count * size > BLOCK_BYTES)
        block = size < BLOCK_BYTES ? BLOCK_BYTES / size : 1;
    for (size_t done = 0; done < count; done += block) {
        size_t now = count - done < block ? count - done : block, offset = 0;
        for (const rdp_run *run = map->runs; run < map->runs + map->run_count; run++) {
            copy_run(at_run(to, *run, offset), at_run(from, *run, offset), run->bytes, now);
            offset += run->bytes;
        }
        to.at += now * to.stride;
        from.at += now * from.stride;
    }
}

void rdp_typemap_copy(const rdp_typemap *map, void *to, const void *from, size_t count)
{
    if (to != from)
        move(map, side_of(map, to, false), side_of(map, from, false), count);
}

void rdp_typemap_pack(const rdp_typemap *map, void *packed, const void *from, size_t count)
{
    move(map, side_of(map, packed, true), side_of(map, from, false), count);
}

void rdp_typemap_unpack(const rdp_typemap *map, void *to, const void *packed, size_t count)
{
    move(map, side_of(map, to, false), side_of(map, packed, true), count);
}
