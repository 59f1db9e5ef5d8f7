#include "one_process.h"

#include <string.h>

enum { PAGE = 4096 };

atomic_int blocks_in_use, allocation_to_refuse;

static _Alignas(PAGE) char memory[256 << 20];
static atomic_size_t used;

struct rdp_peer {
    char unused;
};

void rdp_shared_describe(rdp_owner *own)
{
    *own = (rdp_owner){.domain = 1, .token = 1};
}

void *rdp_shared_allocate(size_t bytes)
{
    if (atomic_fetch_sub_explicit(&allocation_to_refuse, 1, memory_order_relaxed) == 1)
        return NULL;
    bytes = (bytes + PAGE - 1) / PAGE * PAGE;
    size_t start = atomic_fetch_add_explicit(&used, bytes, memory_order_relaxed);
    if (start + bytes > sizeof memory)
        return NULL;
    atomic_fetch_add_explicit(&blocks_in_use, 1, memory_order_relaxed);
    return memory + start;
}

void rdp_shared_release(void *block)
{
    atomic_fetch_sub_explicit(&blocks_in_use, block != NULL, memory_order_relaxed);
}

rdp_place rdp_place_of(const void *pointer, size_t bytes)
{
    return (uintptr_t)pointer - (uintptr_t)memory <= sizeof memory - bytes ? (uintptr_t)pointer : 0;
}

rdp_peer *rdp_peer_open(const rdp_owner *owner)
{
    static rdp_peer peer;
    return owner->domain ? &peer : NULL;
}

void rdp_peer_close(rdp_peer *peer)
{
    (void)peer;
}

char *rdp_peer_map(rdp_peer *peer, rdp_place place, size_t bytes)
{
    return peer && rdp_place_of((char *)place, bytes) ? (char *)place : NULL;
}

bool rdp_peer_is_readable(rdp_peer *peer)
{
    return peer != NULL;
}

bool rdp_peer_read(rdp_peer *peer, void *to, uint64_t address, size_t bytes)
{
    memcpy(to, (const void *)address, bytes);
    return rdp_peer_is_readable(peer);
}

bool rdp_peer_write(rdp_peer *peer, uint64_t address, const void *from, size_t bytes)
{
    memcpy((void *)address, from, bytes);
    return rdp_peer_is_readable(peer);
}
