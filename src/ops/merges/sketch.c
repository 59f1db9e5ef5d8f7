#include "ops/merges/sketch.h"

#include <stdlib.h>
#include <string.h>

enum { FRACTION_BITS = 52, FIRST_TABLE_BITS = 8 };

#define INFINITE (INT64_C(0x7ff) << FRACTION_BITS)

/* Open addressing. A slot is free while its count is 0. */
struct table {
    redop_sparse_int64 *slots;
    int bits;
    size_t used;
};

int rdp_sketch_bits(double relative_error)
{
    int bits = 0;
    while (bits < FRACTION_BITS && 0.5 / (double)(INT64_C(1) << bits) > relative_error)
        bits++;
    return bits;
}

/* Its own inverse. */
static int64_t in_order(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

double rdp_sketch_value(int64_t key)
{
    double value;
    key = in_order(key);
    memcpy(&value, &key, sizeof value);
    return value;
}

/* A subnormal's leading one is lower, so it loses fewer bits. */
static int64_t middle_of_bin(int64_t value, int bits)
{
    int64_t magnitude = value & INT64_MAX;
    int leading = 63 - __builtin_clzll((uint64_t)magnitude | 1);
    int dropped = (leading < FRACTION_BITS ? leading : FRACTION_BITS) - bits;
    if (dropped <= 0 || magnitude == INFINITE)
        return value;
    return (value & -(INT64_C(1) << dropped)) | INT64_C(1) << (dropped - 1);
}

static redop_sparse_int64 *slot_of(const struct table *table, int64_t key)
{
    uint64_t hash = ((uint64_t)key ^ (uint64_t)key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    size_t index = hash >> (64 - table->bits), last = ((size_t)1 << table->bits) - 1;
    while (table->slots[index].value && table->slots[index].index != key)
        index = (index + 1) & last;
    return &table->slots[index];
}

static bool grow(struct table *table)
{
    struct table old = *table;
    table->bits++;
    table->slots = calloc((size_t)1 << table->bits, sizeof *table->slots);
    for (size_t i = 0; old.slots && table->slots && i < (size_t)1 << old.bits; i++)
        if (old.slots[i].value)
            *slot_of(table, old.slots[i].index) = old.slots[i];
    free(old.slots);
    return table->slots != NULL;
}

static int by_index(const void *left, const void *right)
{
    const redop_sparse_int64 *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

bool rdp_sketch_make(rdp_sketch *sketch, const double *values, size_t count, int bits)
{
    *sketch = (rdp_sketch){.least = INT64_MAX, .most = -INT64_MAX};
    struct table table = {NULL, FIRST_TABLE_BITS - 1, 0};
    if (!grow(&table))
        return false;
    for (size_t i = 0; i < count; i++) {
        int64_t value;
        memcpy(&value, &values[i], sizeof value);
        if ((value & INT64_MAX) > INFINITE) {
            sketch->has_nan = true;
            continue;
        }
        int64_t key = in_order(value);
        sketch->least = key < sketch->least ? key : sketch->least;
        sketch->most = key > sketch->most ? key : sketch->most;
        key = in_order(middle_of_bin(value, bits));
        redop_sparse_int64 *slot = slot_of(&table, key);
        slot->index = key;
        if (slot->value++ == 0 && ++table.used > (size_t)1 << (table.bits - 1) && !grow(&table))
            return false;
    }
    sketch->bins = table.slots;
    for (size_t i = 0; i < (size_t)1 << table.bits; i++)
        if (table.slots[i].value)
            sketch->bins[sketch->count++] = table.slots[i];
    qsort(sketch->bins, sketch->count, sizeof *sketch->bins, by_index);
    return true;
}
