#include "coll/engine/plans.h"
#include "coll/transport/device_slots.h"

enum { LEAST_CHUNK_BYTES = 4096 };

static void keep_steps(rdp_known_plan *known, const rdp_team *team, const rdp_shape *shape)
{
    const rdp_plan *plan = &known->plan;
    known->step_count = 0;
    if (plan->leg_count != 1 ||
        (rdp_scatters(shape->collective) && (plan->cut != RDP_CUT_ACROSS || shape->starts)))
        return;
    rdp_segment segment = rdp_segment_at(plan, shape, &team->topology, 0);
    if (!rdp_turn_begin(&known->turn, plan, shape, &team->topology, &segment, 0, segment.count))
        return;
    int count = 0;
    while (count <= RDP_KNOWN_STEPS && rdp_turn_step(&known->turn, count, &known->steps[count]))
        count++;
    known->step_count = count <= RDP_KNOWN_STEPS ? count : 0;
}

static bool is_stream(rdp_known_plan *known)
{
    const rdp_plan *plan = &known->plan;
    known->posting = known->collecting = NULL;
    known->own_position = 0;
    if (known->step_count == 0 || plan->by_messages ||
        (plan->legs[0].algorithm->slices &&
         (plan->cut != RDP_CUT_ACROSS || plan->segment_count > 1)))
        return false;
    for (const rdp_step *step = known->steps; step < known->steps + known->step_count; step++) {
        bool sends = step->send_count > 0, receives = step->receive_count > 0;
        if ((sends && (receives || known->posting || known->collecting || step->send_round != 0)) ||
            (receives && (!step->combines || known->collecting || step->receive_round != 0)))
            return false;
        known->posting = sends ? step : known->posting;
        known->collecting = receives ? step : known->collecting;
        for (int i = 0; i < step->receive_count; i++)
            known->own_position += step->receives[i].member < known->turn.pass.member;
    }
    return true;
}

const rdp_known_plan *rdp_plan_learn(rdp_team *team, const rdp_shape *shape, uint64_t signature)
{
    rdp_engine *engine = rdp_engine_of(team);
    rdp_known_plan *known = &engine->plans[engine->next_known++ % RDP_KNOWN_PLANS];
    int ranks = team->topology.node_size;
    rdp_capacity capacity = {rdp_long_slot_bytes(ranks), LEAST_CHUNK_BYTES, rdp_long_lanes(ranks)};
    rdp_plan *plan = &known->plan;
    rdp_plan_make(plan, shape, &team->topology, &capacity, &team->settings.tuning);
    known->signature = signature;
    known->team_serial = team->serial;
    known->needs_long_slots =
        plan->by_ring &&
        (plan->longest * shape->size > RDP_SHORT_SLOT_BYTES || plan->lanes > RDP_SHORT_LANES);
    keep_steps(known, team, shape);
    bool posts_once = is_stream(known);
    known->is_stream = posts_once && plan->cut == RDP_CUT_ALONG;
    known->is_short = posts_once && !known->needs_long_slots && plan->segment_count == 1;
    known->shape = *shape;
    known->is_repeatable = known->is_short && shape->collective <= RDP_ALLREDUCE &&
                           signature == rdp_signature(shape, 0, 0);
    team->repeats = team->ring && !team->settings.check && !team->settings.verbose;
    return known;
}

static const rdp_plan *plan_for(rdp_engine *engine, size_t slot_bytes, int lanes)
{
    rdp_plan_make(&engine->other_plan, &engine->job->shape, &engine->team->topology,
                  &(rdp_capacity){slot_bytes, slot_bytes, lanes}, &engine->team->settings.tuning);
    return &engine->other_plan;
}

const rdp_plan *rdp_plan_for_short_slots(rdp_engine *engine)
{
    return plan_for(engine, RDP_SHORT_SLOT_BYTES, RDP_SHORT_LANES);
}

/* Each step waits for the device, so on one node more lanes would overlap nothing. */
const rdp_plan *rdp_plan_for_device(rdp_engine *engine)
{
    int lanes = engine->team->connection.channel ? RDP_NETWORK_LANES : 1;
    return plan_for(engine, (size_t)RDP_DEVICE_SLOTS_BYTES / RDP_DEVICE_SLOTS / (size_t)lanes,
                    lanes);
}
