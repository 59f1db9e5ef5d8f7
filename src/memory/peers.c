/* Other processes' memory. A peer costs a mapping for each region that is read, and no descriptor.
 */
#include "core/list.h"
#include "memory/copies.h"
#include "memory/file.h"
#include "memory/invitation.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUCKETS = 256, MOST_CLOSED = 1024 };
enum { UNTRIED, READABLE, UNREADABLE };

struct rdp_peer {
    char *_Atomic regions[RDP_REGION_LIMIT];
    rdp_label *label;
    uint64_t token;
    pid_t process; /* 0 if its id means nothing here */
    atomic_int access;
    size_t holders;
    rdp_peer *next_in_bucket;
    rdp_link link; /* among the closed, while it has no holder */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rdp_peer *buckets[BUCKETS];
static rdp_link closed = RDP_LIST_INIT(closed);
static size_t closed_count;

static rdp_peer **slot_of(uint64_t token)
{
    rdp_peer **slot = &buckets[token % BUCKETS];
    while (*slot && (*slot)->token != token)
        slot = &(*slot)->next_in_bucket;
    return slot;
}

static void destroy(rdp_peer *peer)
{
    for (int region = RDP_FIRST_REGION; region < RDP_REGION_LIMIT; region++)
        if (peer->regions[region])
            munmap(peer->regions[region], rdp_region_bytes(region));
    if (peer->label)
        munmap(peer->label, sizeof *peer->label);
    free(peer);
}

/* A mapping keeps all of a process's shared memory alive, so the closed are not kept for ever. */
static void forget_the_dead(void)
{
    for (rdp_link *link = closed.next, *next; link != &closed; link = next) {
        next = link->next;
        rdp_peer *peer = RDP_MEMBER(link, rdp_peer, link);
        if (closed_count > MOST_CLOSED ||
            (peer->process && kill(peer->process, 0) != 0 && errno == ESRCH)) {
            rdp_list_remove(link);
            closed_count--;
            *slot_of(peer->token) = peer->next_in_bucket;
            destroy(peer);
        }
    }
}

/* In another process namespace the path may be some other process's file. */
static int open_through_proc(const rdp_owner *owner)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", owner->process, owner->descriptor);
    struct stat about;
    if (stat(path, &about) != 0 || about.st_dev != owner->device || about.st_ino != owner->inode)
        return -1;
    return open(path, O_RDWR | O_CLOEXEC);
}

static rdp_peer *meet(const rdp_owner *owner)
{
    rdp_peer *peer = calloc(1, sizeof *peer);
    if (!peer)
        return NULL;
    peer->token = owner->token;
    int descriptor = open_through_proc(owner);
    if (descriptor >= 0)
        peer->process = owner->process;
    else
        descriptor = rdp_invitation_accept(owner->invitation);
    if (descriptor >= 0) {
        peer->label = rdp_map_label(descriptor);
        close(descriptor);
    }
    if (peer->label && peer->label->token == owner->token &&
        rdp_peer_map(peer, rdp_region_bytes(RDP_FIRST_REGION), 1))
        return peer;
    destroy(peer);
    return NULL;
}

rdp_peer *rdp_peer_open(const rdp_owner *owner)
{
    if (!owner->domain)
        return NULL;
    pthread_mutex_lock(&lock);
    rdp_peer *peer = *slot_of(owner->token);
    if (!peer) {
        forget_the_dead();
        peer = *slot_of(owner->token) = meet(owner);
    } else if (peer->holders == 0) {
        rdp_list_remove(&peer->link);
        closed_count--;
    }
    if (peer)
        peer->holders++;
    pthread_mutex_unlock(&lock);
    return peer;
}

void rdp_peer_close(rdp_peer *peer)
{
    if (!peer)
        return;
    pthread_mutex_lock(&lock);
    if (--peer->holders == 0) {
        rdp_list_append(&closed, &peer->link);
        closed_count++;
    }
    pthread_mutex_unlock(&lock);
}

static char *map_region(rdp_peer *peer, int region)
{
    char *first = NULL, *base = rdp_map_region(peer->label, region);
    if (!base || atomic_compare_exchange_strong(&peer->regions[region], &first, base))
        return base;
    munmap(base, rdp_region_bytes(region));
    return first;
}

char *rdp_peer_map(rdp_peer *peer, rdp_place place, size_t bytes)
{
    int region = rdp_region_of(place | 1);
    size_t distance = place - rdp_region_bytes(region);
    if (region < RDP_FIRST_REGION || region >= RDP_REGION_LIMIT ||
        bytes > rdp_region_bytes(region) - distance)
        return NULL;
    char *base = atomic_load_explicit(&peer->regions[region], memory_order_acquire);
    if (!base)
        base = map_region(peer, region);
    return base ? base + distance : NULL;
}

/* The token is written back as it was read. */
bool rdp_peer_is_readable(rdp_peer *peer)
{
    if (peer->access == UNTRIED) {
        uint64_t token = 0, address = peer->label->address;
        bool works = peer->process && rdp_copies_are_safe_to_try() &&
                     rdp_peer_read(peer, &token, address, sizeof token) && token == peer->token &&
                     rdp_peer_write(peer, address, &token, sizeof token);
        peer->access = works ? READABLE : UNREADABLE;
    }
    return peer->access == READABLE;
}

bool rdp_peer_read(rdp_peer *peer, void *to, uint64_t address, size_t bytes)
{
    return rdp_copy_from(peer->process, to, address, bytes);
}

bool rdp_peer_write(rdp_peer *peer, uint64_t address, const void *from, size_t bytes)
{
    return rdp_copy_to(peer->process, address, from, bytes);
}
