/* The engine's looks at its peers' flags. One that keeps finding nothing asks whether the peer
 * disagrees. From then on every look succeeds, with damage, and the ring is left alone. */
#ifndef RDP_FLAGS_H
#define RDP_FLAGS_H

#include "coll/engine/engine.h"
#include "coll/engine/idle.h"

/* A prime, so that each lane has its turn to ask. */
enum { RDP_MISSES_BEFORE_ASKING = 499 };

int rdp_ask_about_post(rdp_engine *engine, int place, int lane, uint32_t round);
bool rdp_ask_about_reader(rdp_engine *engine, int place, int lane, uint32_t round, unsigned slots);

/* A post's flags, or -1 if it has not come. */
static inline int rdp_look_for_post(rdp_engine *engine, int place, int lane, uint32_t round)
{
    int flags = engine->is_lost ? RDP_MISMATCHED : rdp_ring_look(engine->ring, place, lane, round);
    if (flags < 0 && ++engine->misses % RDP_MISSES_BEFORE_ASKING == 0)
        return rdp_ask_about_post(engine, place, lane, round);
    return flags;
}

/* The same, where the task has nothing else to do. A loop of one load and a pause sees the post
 * soonest, and takes least from a thread that shares the core. */
static inline int rdp_await_post(rdp_engine *engine, int place, int lane, uint32_t round)
{
    const _Atomic uint64_t *stamp = &rdp_ring_post(engine->ring, place, lane, round)->stamp;
    uint64_t wanted = rdp_stamp(engine->first_stamp, round) | RDP_STAMP_FLAGS;
    for (unsigned looks = engine->may_spin && !engine->is_lost ? RDP_TIGHT_SPINS : 0;
         looks > 0 &&
         (atomic_load_explicit(stamp, memory_order_relaxed) | RDP_STAMP_FLAGS) != wanted;
         looks--)
        rdp_pause();
    return rdp_look_for_post(engine, place, lane, round);
}

/* Whether the round's post may be written. */
static inline bool rdp_look_for_room(rdp_engine *engine, int lane, uint32_t round, unsigned slots)
{
    int reader = engine->is_lost ? -1 : rdp_ring_obstacle(engine->ring, lane, round, slots);
    return reader < 0 || (++engine->misses % RDP_MISSES_BEFORE_ASKING == 0 &&
                          rdp_ask_about_reader(engine, reader, lane, round, slots));
}

/* A round in which every rank of the node posts a note of at most RDP_INLINE_BYTES. Call it until
 * it returns true. Then engine->note_flags has all ranks' flags together. */
bool rdp_share_notes(rdp_engine *engine, const void *note, size_t bytes, unsigned flags);

/* The same for a round of offers, which ranks may decline. Unless the engine is lost,
 * engine->offers then has them all. */
bool rdp_share_offers(rdp_engine *engine, const rdp_offer *own);

/* Unless the engine is lost. */
void rdp_read_note(const rdp_engine *engine, int place, void *note, size_t bytes);

void rdp_end_notes(rdp_engine *engine);

/* This rank is done with the ring, in a call that may have used any lane. */
void rdp_end_ring_call(rdp_engine *engine);

#endif
