/* The flag protocol between a node's ranks.
 *
 * Work is counted in rounds, which every rank numbers alike. In a round a rank may post once, into
 * slot (round mod slots) of its own ring, for one reader or for all. Each word has one writer:
 * - a post's stamp is stored with release after its data, and loaded with acquire before it is
 * read;
 * - a rank's `finished` is stored with release after its last read of that round and all before it,
 *   and loaded with acquire before the poster writes to the slot again. */
#ifndef RDP_RING_H
#define RDP_RING_H

#include "coll/idle.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define RDP_EVERYONE (-1)

/* Two cache lines, since CPUs fetch them in pairs. */
enum { RDP_POST_BYTES = 128, RDP_INLINE_BYTES = RDP_POST_BYTES - 16 };
enum { RDP_MAX_SLOTS = 16, RDP_RING_DATA_BYTES = 1 << 20, RDP_RING_HEAD_BYTES = 4096 };
enum { RDP_RING_BYTES = RDP_RING_HEAD_BYTES + RDP_RING_DATA_BYTES };

/* The low bits of a stamp. */
enum {
    RDP_POST_SPOILED = 1, /* an op failed somewhere before this */
    RDP_POST_LENT = 2,    /* in place of data, it has the rdp_place of the poster's whole input */
    RDP_POST_FLAG_BITS = 2
};

/* Small data shares the stamp's cache line, and so costs no second miss. */
typedef struct rdp_post {
    _Alignas(RDP_POST_BYTES) _Atomic uint64_t stamp;
    _Alignas(16) char data[RDP_INLINE_BYTES];
} rdp_post;

typedef struct rdp_ring_head {
    _Alignas(RDP_POST_BYTES) _Atomic uint64_t finished;
    atomic_int importers; /* not of this protocol: the ranks that map this one's device buffer */
    rdp_post posts[RDP_MAX_SLOTS];
} rdp_ring_head;

_Static_assert(sizeof(rdp_ring_head) <= RDP_RING_HEAD_BYTES, "the head fits its page");

/* One rank's private view of the node's rings. */
typedef struct rdp_ring {
    char *base; /* RDP_RING_BYTES for each rank, zero at first */
    int rank, size;
    uint64_t round; /* the last one begun */
    uint64_t slot_mask;
    size_t slot_bytes;
    rdp_idler *idler;
    uint64_t finished_by_all; /* as far as this rank has seen */
    uint64_t *finished_by;    /* for each rank, likewise */
    struct rdp_slot_use {
        uint64_t round;
        int reader;
    } last_use[RDP_MAX_SLOTS];
} rdp_ring;

/* Many ranks get fewer and larger slots, so that a slot's share for each is still worth a flag. */
static inline size_t rdp_ring_slot_bytes(int ranks)
{
    return RDP_RING_DATA_BYTES / (ranks <= 4 ? RDP_MAX_SLOTS : ranks <= 16 ? 8 : 4);
}

/* finished_by is size zeroes. */
void rdp_ring_init(rdp_ring *ring, char *base, int rank, int size, uint64_t *finished_by,
                   rdp_idler *idler);

/* Waits until reader, or RDP_EVERYONE else, has finished with a round. */
void rdp_ring_await_finish(rdp_ring *ring, int reader, uint64_t round);

static inline rdp_ring_head *rdp_ring_head_of(const rdp_ring *ring, int rank)
{
    return (rdp_ring_head *)(ring->base + (size_t)rank * RDP_RING_BYTES);
}

/* Where a rank's post of `bytes` has its data. */
static inline char *rdp_ring_data(const rdp_ring *ring, int rank, uint64_t round, size_t bytes)
{
    rdp_ring_head *head = rdp_ring_head_of(ring, rank);
    uint64_t slot = round & ring->slot_mask;
    if (bytes > RDP_INLINE_BYTES)
        return (char *)head + RDP_RING_HEAD_BYTES + slot * ring->slot_bytes;
    /* Elements may need any alignment that divides their size. */
    return head->posts[slot].data + (bytes % 32 ? 0 : bytes % 64 ? 16 : 48);
}

/* Waits until this rank's slot for the round is free, and returns where its data goes. */
static inline char *rdp_ring_claim(rdp_ring *ring, uint64_t round, int reader, size_t bytes)
{
    struct rdp_slot_use *use = &ring->last_use[round & ring->slot_mask];
    if (use->round > ring->finished_by_all)
        rdp_ring_await_finish(ring, use->reader, use->round);
    *use = (struct rdp_slot_use){round, reader};
    return rdp_ring_data(ring, ring->rank, round, bytes);
}

static inline void rdp_ring_publish(rdp_ring *ring, uint64_t round, unsigned flags)
{
    rdp_post *post = &rdp_ring_head_of(ring, ring->rank)->posts[round & ring->slot_mask];
    atomic_store_explicit(&post->stamp, round << RDP_POST_FLAG_BITS | flags, memory_order_release);
}

/* Waits for a rank's post, and returns its flags. */
static inline unsigned rdp_ring_await(rdp_ring *ring, int rank, uint64_t round)
{
    rdp_post *post = &rdp_ring_head_of(ring, rank)->posts[round & ring->slot_mask];
    for (unsigned looks = 0;; rdp_idle(ring->idler, &looks)) {
        uint64_t stamp = atomic_load_explicit(&post->stamp, memory_order_acquire);
        if (stamp >> RDP_POST_FLAG_BITS == round)
            return stamp & ((1u << RDP_POST_FLAG_BITS) - 1);
    }
}

/* This rank will read nothing more of this round or any before it. */
static inline void rdp_ring_finish(rdp_ring *ring, uint64_t round)
{
    atomic_store_explicit(&rdp_ring_head_of(ring, ring->rank)->finished, round,
                          memory_order_release);
}

#endif
