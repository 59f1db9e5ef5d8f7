#include "coll/engine/plans.h"
#include "coll/transport/device_slots.h"

enum { LEAST_CHUNK_BYTES = 4096 };

/* Adds a step to a short plan's. False if the plan turns out to be more than that. */
static bool add_short_step(rdp_step *all, const rdp_step *step, size_t count)
{
    if (step->send_count > 0) {
        if (step->send_round != 0 || step->receive_count > 0 || all->receive_count > 0)
            return false;
        all->send_count = step->send_count;
        memcpy(all->sends, step->sends, (size_t)step->send_count * sizeof *step->sends);
    }
    if (step->receive_count > 0) {
        if (step->receive_round != 0 || !step->combines || all->receive_count > 0)
            return false;
        all->receive_count = step->receive_count;
        memcpy(all->receives, step->receives, (size_t)step->receive_count * sizeof *step->receives);
    }
    const rdp_transfer *first = step->send_count > 0 ? step->sends : step->receives;
    return step->send_count + step->receive_count == 0 ||
           (first->first == 0 && first->end == count);
}

static bool find_short_step(rdp_known_plan *known, const rdp_team *team, const rdp_shape *shape)
{
    const rdp_plan *plan = &known->plan;
    if (plan->leg_count != 1 || plan->by_messages || known->needs_long_slots ||
        rdp_scatters(shape->collective) || plan->legs[0].algorithm->slices)
        return false;
    rdp_segment segment = rdp_segment_at(plan, shape, &team->topology, 0);
    rdp_turn turn;
    rdp_step step;
    rdp_step_begin(&known->step, 0, 0, true);
    if (!rdp_turn_begin(&turn, plan, shape, &team->topology, &segment, 0, segment.count))
        return false;
    for (int index = 0; rdp_turn_step(&turn, index, &step); index++)
        if (!add_short_step(&known->step, &step, segment.count))
            return false;
    known->own_position = 0;
    for (int i = 0; i < known->step.receive_count; i++)
        known->own_position += known->step.receives[i].member < turn.pass.member;
    return true;
}

const rdp_known_plan *rdp_plan_learn(rdp_team *team, const rdp_job *job)
{
    rdp_engine *engine = rdp_engine_of(team);
    rdp_known_plan *known = &engine->known[engine->next_known++ % RDP_KNOWN_PLANS];
    int ranks = team->topology.node_size;
    rdp_capacity capacity = {rdp_long_slot_bytes(ranks), LEAST_CHUNK_BYTES, rdp_long_lanes(ranks)};
    rdp_plan *plan = &known->plan;
    rdp_plan_make(plan, &job->shape, &team->topology, &capacity, &team->settings.tuning);
    known->signature = job->signature;
    known->is_valid = true;
    known->needs_long_slots =
        plan->by_ring &&
        (plan->longest * job->shape.size > RDP_SHORT_SLOT_BYTES || plan->lanes > RDP_SHORT_LANES);
    known->is_short = find_short_step(known, team, &job->shape);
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
