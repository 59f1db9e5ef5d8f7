/* Values that are arrays of entries, sorted by key. */
#ifndef RDP_KEYS_H
#define RDP_KEYS_H

#include "core/output.h"

#include <string.h>

/* As an unsigned number of the same order. */
static inline uint64_t rdp_key_at(const rdp_keys *keys, const char *entry)
{
    uint64_t key;
    memcpy(&key, entry, sizeof key);
    return key ^ keys->bias;
}

/* How many of the run's bytes are entries below key. It stays within a run that is not sorted. */
size_t rdp_bytes_below(const rdp_keys *keys, rdp_bytes run, uint64_t key);

/* Refuses bytes [first, end) of a value unless they are entries, each above the one before. */
int rdp_keys_check(const char *caller, const rdp_keys *keys, const char *value, size_t first,
                   size_t end);

#endif
