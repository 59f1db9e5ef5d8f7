/* Entries come in pairs, of a common key and a rank's own, and each pair has its own range of keys.
 */
#include "entries.h"
#include "support/failure.h"
#include "support/util.h"

#include <redop/merges.h>
#include <stdlib.h>

enum { CHOICES = 64 };

/* The owner of the common key is world_size. */
static int64_t key_of(size_t pair, int owner)
{
    uint64_t owners = (uint64_t)world_size + 1;
    uint64_t choice = scramble(pair * owners + (uint64_t)owner) % CHOICES;
    return (int64_t)((pair * CHOICES + choice) * owners) + owner;
}

static redop_sparse_double entry_of(size_t index, size_t shift, int rank)
{
    int64_t own = key_of(index / 2 + shift, rank), common = key_of(index / 2 + shift, world_size);
    int64_t key = (own < common) == (index % 2 == 0) ? own : common;
    return (redop_sparse_double){key, (double)((key + rank) % 1000)};
}

void write_entries(const operation *op, char *to, size_t count, size_t shift)
{
    for (size_t i = 0; i < count; i++) {
        redop_sparse_double entry = entry_of(i, shift, world_rank);
        memcpy(to + i * op->size, &entry, op->size);
    }
}

static int by_index(const void *left, const void *right)
{
    const redop_sparse_double *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

/* What entries [first, end) of all ranks come to. Returns how many there are. */
static size_t reduce_by_sorting(size_t first, size_t end, size_t shift,
                                redop_sparse_double *entries)
{
    size_t count = 0, kept = 1;
    for (int rank = 0; rank < world_size; rank++)
        for (size_t i = first; i < end; i++)
            entries[count++] = entry_of(i, shift, rank);
    qsort(entries, count, sizeof *entries, by_index);
    for (size_t i = 1; i < count; i++) {
        if (entries[i].index == entries[kept - 1].index)
            entries[kept - 1].value += entries[i].value;
        else
            entries[kept++] = entries[i];
    }
    return kept;
}

void check_entries(const contender *self, size_t count, size_t shift)
{
    size_t size = self->chosen->operation->size, offset = 0, compared = 0;
    redop_sparse_double *expected = calloc(2 * (size_t)world_size, sizeof *expected);
    bool is_right = expected || fail("out of memory");
    for (size_t first = 0; expected && first < count && is_right; first += 2) {
        size_t length = reduce_by_sorting(first, smaller(first + 2, count), shift, expected);
        for (size_t i = 0; i < length && is_right; i++, compared++, offset += size)
            is_right = offset + size <= self->merged_bytes &&
                       memcmp((const char *)self->merged + offset, &expected[i], size) == 0;
    }
    if (!is_right || offset != self->merged_bytes)
        fail("wrong result from %s at size %s, rank %d, within its first %zu entries", self->name,
             describe_size(count * size).text, world_rank, compared);
    free(expected);
}
