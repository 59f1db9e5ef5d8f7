#include "core/keys.h"

size_t rdp_bytes_below(const rdp_keys *keys, rdp_bytes run, uint64_t key)
{
    size_t low = 0, high = run.size / keys->entry_size;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (rdp_key_at(keys, run.bytes + middle * keys->entry_size) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low * keys->entry_size;
}

/* The offset of the first entry that is not above the one before, or `end`. */
static size_t find_disorder(rdp_keys keys, const char *value, size_t offset, size_t end)
{
    uint64_t before = rdp_key_at(&keys, value + offset - keys.entry_size);
#pragma GCC unroll 8
    for (size_t left = (end - offset) / keys.entry_size; left > 0; left--) {
        uint64_t key = rdp_key_at(&keys, value + offset);
        if (key <= before)
            break;
        before = key;
        offset += keys.entry_size;
    }
    return offset;
}

int rdp_keys_check(const char *caller, const rdp_keys *keys, const char *value, size_t first,
                   size_t end)
{
    size_t size = keys->entry_size;
    if (end % size)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: the size is %zu bytes, but the op's entries have %zu",
                        caller, end, size);
    first = first ? first : size;
    size_t offset = first < end ? find_disorder(*keys, value, first, end) : end;
    if (offset == end)
        return REDOP_SUCCESS;
    bool repeats = rdp_key_at(keys, value + offset) == rdp_key_at(keys, value + offset - size);
    return RDP_FAIL(REDOP_ERR_ARG, "%s: %s: entry %zu's key is %s the one before", caller,
                    repeats ? "a key is repeated" : "the input is not sorted", offset / size,
                    repeats ? "the same as" : "below");
}
