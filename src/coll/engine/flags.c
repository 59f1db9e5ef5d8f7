#include "coll/engine/flags.h"

void rdp_end_ring_call(rdp_engine *engine)
{
    rdp_ring_end(engine->ring);
    for (int lane = 0; lane < RDP_MAX_LANES; lane++)
        if (atomic_load_explicit(&engine->ring->own->lanes[lane].finished, memory_order_relaxed))
            rdp_ring_clear_lane(engine->ring, lane);
}

/* Ending the call at once lets the ranks that wait for this one find out in their turn. */
static void lose(rdp_engine *engine, int place)
{
    rdp_job *job = engine->job;
    engine->is_lost = true;
    rdp_end_ring_call(engine);
    rdp_note(&job->combiner,
             RDP_FAIL(REDOP_ERR_MISMATCH,
                      "%s: the ranks disagree on the collective, count, datatype or root, and rank "
                      "%d has no part for a call with %zu bytes of input here: REDOP_CHECK=1 says "
                      "which differs",
                      rdp_collective_name(job->shape.collective),
                      engine->team->topology.node_ranks[place], job->inputs * job->shape.size));
}

int rdp_ask_about_post(rdp_engine *engine, int place, int lane, uint32_t round)
{
    if (!rdp_ring_is_lost(engine->ring, place))
        return -1;
    int flags = rdp_ring_look(engine->ring, place, lane, round);
    if (flags >= 0)
        return flags;
    lose(engine, place);
    return RDP_MISMATCHED;
}

bool rdp_ask_about_reader(rdp_engine *engine, int place, int lane, uint32_t round, unsigned slots)
{
    if (!rdp_ring_is_lost(engine->ring, place) ||
        rdp_ring_obstacle(engine->ring, lane, round, slots) != place)
        return false;
    lose(engine, place);
    return true;
}

static bool post_note(rdp_engine *engine, const void *note, size_t bytes, unsigned flags)
{
    rdp_ring *ring = engine->ring;
    if (engine->notes_seen >= 0)
        return true;
    if (!rdp_look_for_room(engine, 0, engine->round, 0))
        return false;
    if (!engine->is_lost) {
        if (bytes)
            memcpy(rdp_ring_post(ring, ring->place, 0, engine->round)->data, note, bytes);
        rdp_ring_publish(ring, 0, engine->round, flags);
        rdp_ring_note_readers(ring, 0, engine->round, 0, false, NULL, RDP_EVERYONE);
    }
    engine->note_flags = flags | (engine->is_lost ? RDP_MISMATCHED : 0);
    engine->notes_seen = 0;
    return true;
}

bool rdp_share_notes(rdp_engine *engine, const void *note, size_t bytes, unsigned flags)
{
    if (!post_note(engine, note, bytes, flags))
        return false;
    for (; engine->notes_seen < engine->ring->size; engine->notes_seen++) {
        int seen = engine->notes_seen == engine->ring->place
                       ? 0
                       : rdp_await_post(engine, engine->notes_seen, 0, engine->round);
        if (seen < 0)
            return false;
        engine->note_flags |= (unsigned)seen;
    }
    return true;
}

/* What a rank has posted is seen only after the sign that it has gone on, so that comes first. */
static bool await_offer(rdp_engine *engine, int place, rdp_offer *offer)
{
    rdp_ring *ring = engine->ring;
    bool is_gone =
        ++engine->misses % RDP_MISSES_BEFORE_ASKING == 0 && rdp_ring_is_lost(ring, place);
    for (unsigned looks = engine->may_spin ? RDP_TIGHT_SPINS : 0;; looks--) {
        bool has_declined = rdp_ring_has_declined(ring, place);
        if (rdp_ring_look(ring, place, 0, engine->round) >= 0) {
            rdp_read_note(engine, place, offer, sizeof *offer);
            return true;
        }
        offer->ways = 0;
        if (is_gone && !has_declined)
            lose(engine, place);
        if (is_gone || has_declined || looks == 0)
            return is_gone || has_declined;
        rdp_pause();
    }
}

bool rdp_share_offers(rdp_engine *engine, const rdp_offer *own)
{
    if (!post_note(engine, own, sizeof *own, 0))
        return false;
    for (; !engine->is_lost && engine->notes_seen < engine->ring->size; engine->notes_seen++) {
        rdp_offer *offer = &engine->offers[engine->notes_seen];
        if (engine->notes_seen == engine->ring->place)
            *offer = *own;
        else if (!await_offer(engine, engine->notes_seen, offer))
            return false;
    }
    return true;
}

void rdp_read_note(const rdp_engine *engine, int place, void *note, size_t bytes)
{
    memcpy(note, rdp_ring_post(engine->ring, place, 0, engine->round)->data, bytes);
}

void rdp_end_notes(rdp_engine *engine)
{
    if (!engine->is_lost)
        rdp_ring_finish(engine->ring, 0, engine->round);
    engine->round++;
    engine->notes_seen = -1;
}
