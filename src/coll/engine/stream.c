#include "coll/engine/stream.h"
#include "coll/engine/flags.h"
#include "coll/engine/fold.h"
#include "coll/engine/ring_step.h"

enum { FETCHED_AHEAD_BYTES = 16 << 10 };

struct chunk {
    int lane;
    uint32_t round;
    size_t first, count;
};

static inline struct chunk chunk_at(const rdp_engine *engine, size_t index)
{
    const rdp_plan *plan = engine->plan;
    /* A plan has fewer lanes than the ring only if it has no more segments. */
    unsigned shift = plan->lanes > RDP_NETWORK_LANES ? 2 : 1;
    _Static_assert(RDP_MAX_LANES == 4 && RDP_NETWORK_LANES == 2, "lanes are powers of two");
    int lane = (int)(index & ((1u << shift) - 1));
    size_t first = index * plan->length;
    return (struct chunk){lane,
                          (lane == 0 ? engine->round : 0) +
                              (uint32_t)(index >> shift) * (uint32_t)plan->stages[0].rounds,
                          first, rdp_min(plan->length, engine->job->inputs - first)};
}

/* The flags of this rank's post, apart from damage. */
static inline unsigned manner_of(const rdp_engine *engine, size_t bytes)
{
    bool is_mutual = engine->ring->size == 2 && engine->known->posting && engine->known->collecting;
    return engine->lent ? RDP_LENT : is_mutual && bytes > RDP_SHORT_SLOT_BYTES ? RDP_TRADES : 0;
}

static inline bool post(rdp_engine *engine, const rdp_step *step, struct chunk chunk)
{
    rdp_ring *ring = engine->ring;
    const rdp_job *job = engine->job;
    size_t bytes = chunk.count * job->shape.size;
    unsigned slots = engine->lent || bytes <= RDP_INLINE_BYTES ? 0 : RDP_SLOTS;
    if (!rdp_look_for_room(engine, chunk.lane, chunk.round, slots))
        return false;
    if (engine->is_lost)
        return true;
    rdp_ring_note_readers(ring, chunk.lane, chunk.round, slots, engine->lent, step->sends,
                          step->send_count);
    unsigned manner = manner_of(engine, bytes);
    if (engine->lent)
        memcpy(rdp_ring_post(ring, ring->place, chunk.lane, chunk.round)->data, &engine->lent,
               sizeof engine->lent);
    else if (!job->combiner.damage)
        rdp_slot_copy(&engine->copy_trials,
                      rdp_ring_data(ring, ring->place, chunk.lane, chunk.round, bytes, manner),
                      job->operands.in + chunk.first * job->shape.size, bytes);
    rdp_ring_publish(ring, chunk.lane, chunk.round, job->combiner.damage | manner);
    return true;
}

static inline bool collect(rdp_engine *engine, const rdp_step *step, struct chunk chunk)
{
    rdp_ring *ring = engine->ring;
    rdp_job *job = engine->job;
    size_t offset = chunk.first * job->shape.size, bytes = chunk.count * job->shape.size;
    const char *sources[RDP_MAX_FAN + 1];
    int own = engine->known->own_position;
    unsigned common = manner_of(engine, bytes);
    for (int i = 0; i < step->receive_count; i++) {
        int peer = step->receives[i].peer,
            flags = rdp_await_post(engine, peer, chunk.lane, chunk.round);
        if (flags < 0)
            return false;
        common &= (unsigned)flags;
        job->combiner.damage |= (unsigned)flags & RDP_DAMAGE;
        if (!job->combiner.damage)
            sources[i + (i >= own)] =
                flags & RDP_LENT
                    ? rdp_borrow(engine, peer, chunk.lane, chunk.round, offset, bytes)
                    : rdp_ring_data(ring, peer, chunk.lane, chunk.round, bytes, (unsigned)flags);
        if (!job->combiner.damage && i == 0 && bytes <= FETCHED_AHEAD_BYTES)
            rdp_fetch_ahead(sources[i + (i >= own)], bytes);
    }

    sources[own] = job->operands.in + offset;
    rdp_fold(&job->combiner, sources, step->receive_count + 1, job->operands.out + offset,
             chunk.count);
    if (common & RDP_TRADES)
        rdp_ring_trade(ring, chunk.lane, chunk.round);
    if (!engine->is_lost)
        rdp_ring_finish(ring, chunk.lane, chunk.round);
    return true;
}

/* A chunk is posted one turn before it is combined, so that no rank waits for a copy. */
rdp_headway rdp_stream_advance(rdp_engine *engine)
{
    enum { LEAD = 2 };
    const rdp_known_plan *known = engine->known;
    const rdp_job *job = engine->job;
    size_t all = engine->plan->segment_count, before = engine->posted + engine->collected;
    while (engine->posted < all && engine->posted < engine->collected + LEAD &&
           (!known->posting || post(engine, known->posting, chunk_at(engine, engine->posted))))
        engine->posted++;
    if (engine->collected < engine->posted) {
        struct chunk chunk = chunk_at(engine, engine->collected);
        size_t offset = chunk.first * job->shape.size;
        if (!known->collecting && job->outputs > 0 && !job->operands.in_place &&
            !job->combiner.damage)
            rdp_copy_bytes(job->operands.out + offset, job->operands.in + offset,
                           chunk.count * job->shape.size);
        engine->collected += !known->collecting || collect(engine, known->collecting, chunk);
    }
    return engine->collected == all                      ? RDP_DONE
           : engine->posted + engine->collected > before ? RDP_MOVED
                                                         : RDP_STUCK;
}
