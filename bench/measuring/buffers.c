#include "buffers.h"
#include "support/failure.h"
#include "support/util.h"

#include <limits.h>
#include <stdlib.h>

enum { LINE_BYTES = 64, MPI_TEMPORARIES = 2 };

typedef struct {
    const memory_kind *memory;
    const contender *user;
    operands start;
    size_t stride; /* bytes from one slot to the next */
    size_t slots, slot;
} arena;

static arena arenas[MAX_CONTENDERS];
static size_t arena_count;
static size_t rotation_bytes;
static volatile char *evictor;

static arena *arena_of(const contender *self)
{
    for (size_t i = 0; i < arena_count; i++)
        if (arenas[i].memory == self->variant->memory)
            return &arenas[i];
    arenas[arena_count] = (arena){.memory = self->variant->memory, .user = self};
    return &arenas[arena_count++];
}

/* A slot holds any contender's call, and is whole cache lines of whole elements. */
static size_t slot_elements(const lineup *all, size_t count)
{
    size_t elements = 1, size = all->members[0].chosen->operation->size;
    for (size_t i = 0; i < all->count; i++)
        elements = larger(elements, buffer_count(&all->members[i], count));
    while (elements * size % LINE_BYTES)
        elements++;
    return elements;
}

static void allocate(arena *one, size_t bytes)
{
    one->start.send = one->memory->allocate(bytes);
    one->start.recv = one->memory->allocate(bytes);
}

bool open_buffers(lineup *all, const machine *here)
{
    const options *chosen = all->members[0].chosen;
    size_t size = chosen->operation->size, largest = chosen->sizes[chosen->size_count - 1];
    rotation_bytes = chosen->buffers == ROTATE ? 2 * here->cache_bytes : 0;
    size_t slot = slot_elements(all, smaller(largest / size, (size_t)INT_MAX + 1));
    size_t bytes = slot * size + rotation_bytes;

    double needed = (double)(slot * size) * MPI_TEMPORARIES + (double)rotation_bytes;
    for (contender *self = all->members; self < all->members + all->count; self++) {
        arena_of(self);
        needed += self->variant->scratch ? 2.0 * (double)(slot * size) : 0;
    }
    for (size_t i = 0; i < arena_count; i++)
        needed += arenas[i].memory->on_device ? 0 : 2.0 * (double)bytes;
    /* MPIs add up the blocks of an uneven scatter in an int. */
    size_t count = largest / size;
    if (chosen->collective.kind == REDUCE_SCATTER)
        count = input_count(&chosen->collective, smaller(count, (size_t)INT_MAX + 1));
    if (have_memory_for(here, needed, largest) && count > INT_MAX)
        fail("the size %s is more than the %d elements that MPI's collectives take",
             describe_size(largest).text, INT_MAX);
    if (!all_well())
        return false;

    for (arena *one = arenas; one < arenas + arena_count; one++)
        if (!one->memory->for_each_size)
            allocate(one, bytes);
    for (contender *self = all->members; self < all->members + all->count; self++)
        if (self->variant->scratch) {
            self->scratch_send = self->variant->scratch->allocate(slot * size);
            self->scratch_recv = self->variant->scratch->allocate(slot * size);
        }
    if (rotation_bytes)
        evictor = host_memory.allocate(rotation_bytes);
    return all_well();
}

static void release(const memory_kind *memory, void *send, void *recv)
{
    if (send)
        memory->release(send);
    if (recv)
        memory->release(recv);
}

void close_buffers(lineup *all)
{
    for (arena *one = arenas; one < arenas + arena_count; one++)
        release(one->memory, one->start.send, one->start.recv);
    for (contender *self = all->members; self < all->members + all->count; self++)
        release(self->variant->scratch, self->scratch_send, self->scratch_recv);
    host_memory.release((void *)evictor);
    evictor = NULL;
    arena_count = 0;
}

bool fit_buffers(const lineup *all, size_t count)
{
    size_t size = all->members[0].chosen->operation->size;
    for (arena *one = arenas; one < arenas + arena_count; one++)
        if (one->memory->for_each_size) {
            release(one->memory, one->start.send, one->start.recv);
            allocate(one, slot_elements(all, count) * size + rotation_bytes);
        }
    return all_well();
}

void prime_buffers(const lineup *all, size_t count)
{
    size_t size = all->members[0].chosen->operation->size, slot = slot_elements(all, count);
    for (arena *one = arenas; one < arenas + arena_count; one++) {
        one->stride = slot * size;
        one->slots = 1 + rotation_bytes / larger(one->stride, LINE_BYTES);
        one->slot = 0;
        write_everywhere(one->user, one->start, one->slots * slot);
    }
    /* Short calls would never push out what has just been written. */
    for (size_t i = 0; i < rotation_bytes; i += LINE_BYTES)
        evictor[i] = 1;
}

operands first_operands(const contender *self)
{
    return arena_of(self)->start;
}

void next_operands(const contender *self, operands *at, size_t calls)
{
    /* A prime above any number of slots: it visits them all, and too far apart for a prefetcher. */
    const uint64_t step = 2654435761;
    arena *one = arena_of(self);
    for (size_t i = 0; i < calls; i++) {
        one->slot = one->slots > 1 ? (one->slot + step) % one->slots : 0;
        size_t offset = one->slot * one->stride;
        at[i] = (operands){one->start.send + offset, one->start.recv + offset};
    }
}
