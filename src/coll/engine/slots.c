#include "coll/engine/slots.h"
#include "coll/engine/flags.h"
#include "coll/transport/device_slots.h"
#include "coll/transport/ring_memory.h"

enum { MAKING, NAMING, ALL_MAPPED, SOME_UNMAPPED, CLOSING };

/* True once every rank has voted. *agreed is whether all said yes. */
static bool vote(rdp_engine *engine, bool yes, bool *agreed)
{
    if (!rdp_share_notes(engine, NULL, 0, yes ? 0 : RDP_SPOILED))
        return false;
    *agreed = engine->note_flags == 0;
    rdp_end_notes(engine);
    return true;
}

bool rdp_get_long_slots(rdp_engine *engine, int *state)
{
    rdp_ring *ring = engine->ring;
    if (*state == MAKING) {
        rdp_place slots = engine->notes_seen < 0 ? rdp_ring_offer_long_slots(ring) : 0;
        if (!rdp_share_notes(engine, &slots, sizeof slots, slots ? 0 : RDP_SPOILED))
            return false;
        bool mapped = engine->note_flags == 0;
        for (int place = 0; place < ring->size && mapped; place++) {
            rdp_read_note(engine, place, &slots, sizeof slots);
            mapped = place == ring->place || rdp_ring_map_long_slots(ring, place, slots);
        }
        rdp_end_notes(engine);
        *state = mapped ? ALL_MAPPED : SOME_UNMAPPED;
    }
    bool agreed;
    if (!vote(engine, *state == ALL_MAPPED, &agreed))
        return false;
    if (!agreed)
        rdp_ring_drop_long_slots(ring);
    if (!engine->is_lost)
        engine->team->long_slots = agreed ? RDP_YES : RDP_NO;
    return true;
}

static bool share_names(rdp_engine *engine, int *state)
{
    rdp_ring *ring = engine->ring;
    rdp_device_slots *slots = ring->device_slots;
    _Static_assert(sizeof(rdp_export) <= RDP_INLINE_BYTES, "a name fits a note");
    rdp_export name = slots ? slots->buffers[ring->place].name : (rdp_export){{0}, 0};
    if (!rdp_share_notes(engine, &name, sizeof name, slots ? 0 : RDP_SPOILED))
        return false;
    bool mapped = engine->note_flags == 0;
    for (int place = 0; place < ring->size && mapped; place++) {
        rdp_read_note(engine, place, &name, sizeof name);
        mapped = place == ring->place || rdp_device_slots_import(slots, place, &name);
    }
    rdp_end_notes(engine);
    *state = mapped ? ALL_MAPPED : SOME_UNMAPPED;
    return true;
}

bool rdp_get_device_slots(rdp_engine *engine, int *state)
{
    rdp_ring *ring = engine->ring;
    bool agreed;
    if (*state == MAKING) {
        ring->device_slots =
            rdp_device_slots_create(engine->job->combiner.op->binding, ring->place, ring->size);
        *state = NAMING;
    }
    if (*state == NAMING && !share_names(engine, state))
        return false;
    if (*state != CLOSING) {
        if (!vote(engine, *state == ALL_MAPPED, &agreed))
            return false;
        engine->team->device_slots = agreed ? RDP_YES : RDP_NO;
        if (agreed)
            return true;
        if (ring->device_slots)
            rdp_device_slots_close(ring->device_slots);
        *state = CLOSING;
    }
    if (!vote(engine, true, &agreed))
        return false;
    if (ring->device_slots)
        rdp_device_slots_destroy(ring->device_slots);
    ring->device_slots = NULL;
    return true;
}
