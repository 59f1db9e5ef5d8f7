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

#ifdef __x86_64__
/* Skips whole blocks that are in order, for entries of one or two words. */
__attribute__((target("avx2"))) static size_t skip_ordered(rdp_keys keys, const char *value,
                                                           size_t offset, size_t end)
{
    typedef int64_t words __attribute__((vector_size(32), aligned(1), may_alias));
    enum { BLOCK = 8 * sizeof(words) };
    int64_t to_signed = (int64_t)(keys.bias ^ UINT64_C(1) << 63);
    for (; end - offset >= BLOCK; offset += BLOCK) {
        const words *now = (const words *)(value + offset);
        const words *before = (const words *)(value + offset - keys.entry_size);
        words rises = {-1, -1, -1, -1};
#pragma GCC unroll 8
        for (size_t i = 0; i < BLOCK / sizeof(words); i++)
            rises &= (now[i] ^ to_signed) > (before[i] ^ to_signed);
        if (!(rises[0] & rises[2]) ||
            (keys.entry_size == sizeof(int64_t) && !(rises[1] & rises[3])))
            break;
    }
    return offset;
}
#endif

/* The offset of the first entry that is not above the one before, or `end`. */
static size_t find_disorder(rdp_keys keys, const char *value, size_t offset, size_t end)
{
#ifdef __x86_64__
    if (keys.entry_size <= 2 * sizeof(int64_t) && __builtin_cpu_supports("avx2"))
        offset = skip_ordered(keys, value, offset, end);
#endif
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
