#include "coll/engine/ring_step.h"
#include "coll/engine/flags.h"
#include "coll/engine/value.h"
#include "coll/transport/device_slots.h"

static bool is_on_device(const rdp_engine *engine)
{
    return engine->job->combiner.space == RDP_SPACE_DEVICE;
}

static size_t chunk_bytes(const rdp_engine *engine, const rdp_lane *lane)
{
    return lane->turn->pass.count * engine->job->shape.size;
}

/* Where a rank's post has the chunk's first element. */
static char *slot_of(const rdp_engine *engine, const rdp_lane *lane, int place, uint32_t round,
                     unsigned flags)
{
    const rdp_ring *ring = engine->ring;
    if (!is_on_device(engine))
        return rdp_ring_data(ring, place, lane->index, round, chunk_bytes(engine, lane), flags);
    size_t lanes = engine->team->connection.channel ? RDP_NETWORK_LANES : 1;
    size_t slot =
        (size_t)lane->index * RDP_DEVICE_SLOTS + rdp_ring_index(ring, round) % RDP_DEVICE_SLOTS;
    return ring->device_slots->buffers[place].bytes +
           slot * (RDP_DEVICE_SLOTS_BYTES / RDP_DEVICE_SLOTS / lanes);
}

const char *rdp_borrow(rdp_engine *engine, int place, int lane, uint32_t round, size_t offset,
                       size_t bytes)
{
    rdp_place input;
    memcpy(&input, rdp_ring_post(engine->ring, place, lane, round)->data, sizeof input);
    const char *data = rdp_peer_map(engine->ring->neighbours[place].peer, input + offset, bytes);
    if (!data)
        rdp_note(&engine->job->combiner,
                 RDP_FAIL(REDOP_ERR_NO_MEMORY, "no address space to map another rank's input"));
    return data;
}

static bool receive(rdp_engine *engine, rdp_lane *lane)
{
    rdp_combiner *combiner = &engine->job->combiner;
    const rdp_step *step = lane->step;
    uint32_t round = lane->round + (uint32_t)step->receive_round;
    for (; lane->cursor < step->receive_count; lane->cursor++) {
        const rdp_transfer *from = &step->receives[lane->cursor];
        int flags = engine->plan->by_messages
                        ? rdp_look_for_post(engine, from->peer, lane->index, round)
                        : rdp_await_post(engine, from->peer, lane->index, round);
        if (flags < 0)
            return false;
        combiner->damage |= (unsigned)flags & RDP_DAMAGE;
        if (combiner->damage)
            continue;
        const char *data =
            flags & RDP_LENT ? rdp_borrow(engine, from->peer, lane->index, round,
                                          rdp_input_at(engine, lane, from->first) * combiner->size,
                                          (from->end - from->first) * combiner->size)
                             : slot_of(engine, lane, from->peer, round, (unsigned)flags) +
                                   from->first * combiner->size;
        lane->arrived[lane->cursor] = data;
        if (!step->combines)
            rdp_move(combiner, rdp_work_at(engine, lane, from->first), combiner->space, data,
                     combiner->space, (from->end - from->first) * combiner->size);
    }
    return true;
}

static void fill(rdp_engine *engine, const rdp_lane *lane, char *slot)
{
    rdp_combiner *combiner = &engine->job->combiner;
    const rdp_step *step = lane->step;
    for (const rdp_transfer *to = step->sends; to < step->sends + step->send_count; to++) {
        if (to > step->sends && rdp_same_range(to, to - 1))
            continue;
        const char *value = rdp_value_at(engine, lane, to->first);
        char *room = slot + to->first * combiner->size;
        if (value && !is_on_device(engine))
            rdp_slot_copy(&engine->copy_trials, room, value,
                          (to->end - to->first) * combiner->size);
        else
            rdp_value_copy(engine, lane, to, room, combiner->space);
    }
}

bool rdp_ring_step(rdp_engine *engine, rdp_lane *lane)
{
    rdp_combiner *combiner = &engine->job->combiner;
    const rdp_step *step = lane->step;
    rdp_ring *ring = engine->ring;
    bool receives = step->receive_count > 0, sends = step->send_count > 0;
    bool lends = engine->lent && !lane->in_work && !receives && !step->combines;
    uint32_t round = lane->round + (uint32_t)step->send_round;
    unsigned slots = is_on_device(engine)                                     ? RDP_DEVICE_SLOTS
                     : lends || chunk_bytes(engine, lane) <= RDP_INLINE_BYTES ? 0
                                                                              : RDP_SLOTS;
    if (!receive(engine, lane) || (sends && !rdp_look_for_room(engine, lane->index, round, slots)))
        return false;

    char *slot =
        sends && !lends && !combiner->damage ? slot_of(engine, lane, ring->place, round, 0) : NULL;
    if (step->combines && !combiner->damage)
        rdp_value_combine(engine, lane, step->passes_on ? slot : rdp_work_at(engine, lane, 0));
    lane->in_work = lane->in_work || receives || step->combines;
    if (slot && !step->passes_on && !combiner->damage)
        fill(engine, lane, slot);
    if (is_on_device(engine))
        rdp_await_device(combiner);
    if (engine->is_lost)
        return true;

    if (sends) {
        if (lends)
            memcpy(rdp_ring_post(ring, ring->place, lane->index, round)->data, &engine->lent,
                   sizeof engine->lent);
        rdp_ring_publish(ring, lane->index, round, combiner->damage | (lends ? RDP_LENT : 0));
        rdp_ring_note_readers(ring, lane->index, round, slots, lends, step->sends,
                              step->send_count);
    }
    if (receives)
        rdp_ring_finish(ring, lane->index, lane->round + (uint32_t)step->receive_round);
    return true;
}
