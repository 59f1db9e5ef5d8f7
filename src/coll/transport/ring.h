/* The flag protocol between a node's ranks. Nothing here waits.
 *
 * Ranks number their calls alike, and within a call, each lane's rounds. In a round a rank may post
 * once, in its own memory, for any of the others. Each word has one writer:
 * - a post's stamp is stored with release after its data, and loaded with acquire before that is
 *   read;
 * - `finished` and `ended` are stored with release after a rank's last read of a round or a call,
 *   and loaded with acquire before the poster writes there again.
 *
 * A stamp is a hash of the call's arguments, its number and the round. So a rank never takes a post
 * from one that disagrees with it, and only a rank that has waited long needs to ask why. */
#ifndef RDP_RING_H
#define RDP_RING_H

#include "coll/plan/plan.h"
#include "core/list.h"
#include "memory/shared.h"

#include <stdatomic.h>
#include <time.h>

/* Two cache lines, since CPUs fetch them in pairs. */
enum { RDP_POST_BYTES = 128, RDP_INLINE_BYTES = RDP_POST_BYTES - 16 };
enum { RDP_POSTS = 16, RDP_SLOTS = 4 };
enum { RDP_SHORT_LANES = RDP_NETWORK_LANES, RDP_SHORT_SLOT_BYTES = 2048 };
enum { RDP_LONG_SLOTS_BYTES = 1 << 20 };

/* The low bits of a stamp. */
enum {
    RDP_SPOILED = 1,    /* something failed before this, so its data is wrong */
    RDP_MISMATCHED = 2, /* ranks disagreed before this */
    RDP_DAMAGE = RDP_SPOILED | RDP_MISMATCHED,
    RDP_LENT = 4,   /* in place of data, it has the rdp_place of the poster's whole input */
    RDP_TRADES = 8, /* its data starts a long slot, which is on offer: see rdp_ring_trade */
    RDP_STAMP_FLAGS = 15
};

/* Small data shares the stamp's cache line, and so costs no second miss. */
typedef struct rdp_post {
    _Alignas(RDP_POST_BYTES) _Atomic uint64_t stamp;
    _Alignas(16) char data[RDP_INLINE_BYTES];
} rdp_post;

/* A rank's shared memory for one communicator, until long vectors come. */
typedef struct rdp_ring_head {
    char short_slots[RDP_SHORT_LANES][RDP_SLOTS][RDP_SHORT_SLOT_BYTES];
    struct rdp_shared_lane {
        _Alignas(RDP_POST_BYTES) _Atomic uint64_t finished;
        rdp_post posts[RDP_POSTS];
    } lanes[RDP_MAX_LANES];
    _Alignas(RDP_POST_BYTES) _Atomic uint64_t ended;
    _Alignas(RDP_POST_BYTES) _Atomic uint64_t call, first_stamp;
    /* The last call in which it had nothing to offer. Only ranks with an offer read this, so the
     * line stays where it is while a node's ranks are all of one kind. */
    _Alignas(RDP_POST_BYTES) _Atomic uint64_t declined;
    /* Any rank writes these. */
    _Alignas(RDP_POST_BYTES) atomic_int departures; /* peers that are done with this memory */
    _Atomic uint64_t refusal;    /* twice a call's number, plus 1 once a peer has counted it */
    _Atomic uint64_t switchover; /* see team/introduction.h */
} rdp_ring_head;

_Static_assert(sizeof(rdp_ring_head) <= 32 << 10, "a communicator is cheap");

typedef struct rdp_neighbour {
    rdp_ring_head *head;
    /* As far as this rank has seen: the last call that it ended, and its rounds in a later one. */
    uint64_t ended, finished_call;
    uint32_t finished[RDP_MAX_LANES];
    char *long_slots;
    rdp_peer *peer; /* NULL for this rank */
} rdp_neighbour;

/* Who was to read what a post or slot last held. */
typedef struct rdp_use {
    uint64_t call;
    uint32_t round;
    bool lent;
    int16_t reader_count; /* or RDP_EVERYONE */
    uint16_t readers[RDP_MAX_FAN];
} rdp_use;

/* One rank's private view. */
typedef struct rdp_ring {
    int place, size;
    rdp_ring_head *own;
    uint64_t call, first_stamp;
    rdp_neighbour *neighbours; /* for each place */
    bool has_refused;
    uint64_t refusal_seen; /* the call in which this rank saw a peer's, and when */
    time_t refusal_seen_at;
    bool traded[RDP_MAX_LANES][RDP_SLOTS]; /* each of a pair has that long slot of the other's */
    struct rdp_device_slots *device_slots;
    char *merge_slots; /* shared memory, from the first merge that needs it; posts say where */
    char *held_merge_slots[RDP_SLOTS]; /* those, or a peer's in exchange */
    int visitors;                      /* peers that will depart */
    rdp_link link;
    struct rdp_uses {
        rdp_use posts[RDP_POSTS], slots[RDP_SLOTS];
    } uses[RDP_MAX_LANES];
} rdp_ring;

static inline uint64_t rdp_first_stamp(uint64_t signature, uint64_t call)
{
    return (signature + call * UINT64_C(0xd1342543de82ef95)) << 4;
}

static inline uint64_t rdp_stamp(uint64_t first_stamp, uint32_t round)
{
    return first_stamp + (round * UINT64_C(0x2545f4914f6cdd1d) << 4);
}

static inline void rdp_ring_begin(rdp_ring *ring, uint64_t call, uint64_t first_stamp)
{
    ring->call = call;
    ring->first_stamp = first_stamp;
    atomic_store_explicit(&ring->own->first_stamp, first_stamp, memory_order_release);
    atomic_store_explicit(&ring->own->call, call, memory_order_release);
}

/* This rank will read and post nothing more in this call. */
static inline void rdp_ring_end(rdp_ring *ring)
{
    atomic_store_explicit(&ring->own->ended, ring->call, memory_order_release);
}

/* This rank will read nothing more of this round or any before it. */
static inline void rdp_ring_finish(rdp_ring *ring, int lane, uint32_t round)
{
    atomic_store_explicit(&ring->own->lanes[lane].finished, ring->call << 32 | (round + 1),
                          memory_order_release);
}

static inline void rdp_ring_decline(rdp_ring *ring)
{
    atomic_store_explicit(&ring->own->declined, ring->call, memory_order_release);
}

/* True if that rank has declined in this call, or in a later one. */
static inline bool rdp_ring_has_declined(const rdp_ring *ring, int place)
{
    return atomic_load_explicit(&ring->neighbours[place].head->declined, memory_order_acquire) >=
           ring->call;
}

/* Before the end of a call that has finished rounds, whose numbers would one day come again. */
static inline void rdp_ring_clear_lane(rdp_ring *ring, int lane)
{
    atomic_store_explicit(&ring->own->lanes[lane].finished, 0, memory_order_relaxed);
}

/* A call starts this far on from the last, so that its first posts need not wait for that one's
 * readers. */
enum { RDP_CALL_STRIDE = 5 };

static inline unsigned rdp_ring_index(const rdp_ring *ring, uint32_t round)
{
    return ((unsigned)ring->call * RDP_CALL_STRIDE + round) % RDP_POSTS;
}

static inline unsigned rdp_ring_slot_index(const rdp_ring *ring, uint32_t round)
{
    return rdp_ring_index(ring, round) % RDP_SLOTS;
}

static inline rdp_post *rdp_ring_post(const rdp_ring *ring, int place, int lane, uint32_t round)
{
    return &ring->neighbours[place].head->lanes[lane].posts[rdp_ring_index(ring, round)];
}

/* Many ranks get fewer and larger slots, so that a slot's share for each is still worth a flag. */
static inline int rdp_long_lanes(int ranks)
{
    return ranks <= 4 ? RDP_MAX_LANES : RDP_NETWORK_LANES;
}

static inline size_t rdp_long_slot_bytes(int ranks)
{
    return ranks <= 4 ? RDP_LONG_SLOTS_BYTES / RDP_MAX_LANES / RDP_SLOTS
                      : RDP_LONG_SLOTS_BYTES / RDP_NETWORK_LANES / RDP_SLOTS;
}

/* Two ranks that have read each other's slot swap them. A line that a core has just read is up to
 * three times as quick for it to write as one that it must take back from the reader. Call this
 * after reading a round in which both posts have RDP_TRADES: each rank sees both, so they agree. */
static inline void rdp_ring_trade(rdp_ring *ring, int lane, uint32_t round)
{
    ring->traded[lane][rdp_ring_slot_index(ring, round)] ^= true;
}

/* Where a rank's post of `bytes` has its data. `flags` are its stamp's. */
static inline char *rdp_ring_data(const rdp_ring *ring, int place, int lane, uint32_t round,
                                  size_t bytes, unsigned flags)
{
    /* Elements may need any alignment that divides their size. */
    if (bytes <= RDP_INLINE_BYTES)
        return rdp_ring_post(ring, place, lane, round)->data + (bytes % 32   ? 0
                                                                : bytes % 64 ? 16
                                                                             : 48);
    unsigned slot = rdp_ring_slot_index(ring, round);
    if (bytes <= RDP_SHORT_SLOT_BYTES && lane < RDP_SHORT_LANES)
        return ring->neighbours[place].head->short_slots[lane][slot];
    size_t room = rdp_long_slot_bytes(ring->size);
    char *start = ring->neighbours[place ^ ring->traded[lane][slot]].long_slots +
                  ((size_t)lane * RDP_SLOTS + slot) * room;
    if (flags & RDP_TRADES)
        return start;
    /* Calls take turns in the parts of a slot: a line that has left its reader's cache is quicker
     * to write again. */
    size_t part =
        (size_t)(ring->call / RDP_SLOTS) << (64 - __builtin_clzll(bytes - 1)) & (room - 1);
    return start + part;
}

/* A reader that is not done with a use, or -1. */
int rdp_ring_find_reader(rdp_ring *ring, int lane, const rdp_use *use);

static inline int rdp_ring_reader_of(rdp_ring *ring, int lane, const rdp_use *use)
{
    if (use->reader_count == 1 && ring->neighbours[use->readers[0]].ended >= use->call)
        return -1;
    return rdp_ring_find_reader(ring, lane, use);
}

/* A rank that has yet to read what was last in the round's place, or -1. `slots` is how many the
 * data takes turns in: 0 if it is inline. */
static inline int rdp_ring_obstacle(rdp_ring *ring, int lane, uint32_t round, unsigned slots)
{
    unsigned index = rdp_ring_index(ring, round);
    int reader = rdp_ring_reader_of(ring, lane, &ring->uses[lane].posts[index]);
    if (reader < 0 && slots)
        reader = rdp_ring_reader_of(ring, lane, &ring->uses[lane].slots[index & (slots - 1)]);
    return reader;
}

static inline void rdp_ring_publish(rdp_ring *ring, int lane, uint32_t round, unsigned flags)
{
    atomic_store_explicit(&ring->own->lanes[lane].posts[rdp_ring_index(ring, round)].stamp,
                          rdp_stamp(ring->first_stamp, round) | flags, memory_order_release);
}

static inline void rdp_use_note(rdp_use *use, uint64_t call, uint32_t round, bool lent,
                                const rdp_transfer *sends, int count)
{
    use->call = call;
    use->round = round;
    use->lent = lent;
    use->reader_count = (int16_t)count;
    for (int i = 0; i < count; i++)
        use->readers[i] = (uint16_t)sends[i].peer;
}

/* Notes who is to read the round's post: the peers of `count` sends, or RDP_EVERYONE. */
static inline void rdp_ring_note_readers(rdp_ring *ring, int lane, uint32_t round, unsigned slots,
                                         bool lent, const rdp_transfer *sends, int count)
{
    unsigned index = rdp_ring_index(ring, round);
    rdp_use_note(&ring->uses[lane].posts[index], ring->call, round, lent, sends, count);
    if (slots)
        rdp_use_note(&ring->uses[lane].slots[index & (slots - 1)], ring->call, round, false, sends,
                     count);
}

/* A rank's post's flags, or -1 if it has not come. */
static inline int rdp_ring_look(rdp_ring *ring, int place, int lane, uint32_t round)
{
    uint64_t stamp =
        atomic_load_explicit(&rdp_ring_post(ring, place, lane, round)->stamp, memory_order_acquire);
    if ((stamp & ~(uint64_t)RDP_STAMP_FLAGS) != rdp_stamp(ring->first_stamp, round))
        return -1;
    if (ring->neighbours[place].ended < ring->call)
        ring->neighbours[place].ended = ring->call - 1;
    return (int)(stamp & RDP_STAMP_FLAGS);
}

/* True if that rank is past this call, or in it with other arguments. What it has not done by the
 * time this returns, it never will. */
bool rdp_ring_is_lost(rdp_ring *ring, int place);

/* A rank whose arguments were refused may call again with better ones, or may think that call over.
 * So the refusal counts as its call only if a peer has waited some seconds for it. The second
 * function, before the next call, says whether one has. */
void rdp_ring_refuse(rdp_ring *ring, uint64_t call);
bool rdp_ring_refusal_counts(rdp_ring *ring);

/* A rank that has yet to read input that this one has lent, or -1. */
int rdp_ring_borrower(rdp_ring *ring);

#endif
