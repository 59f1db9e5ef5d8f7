#include "coll/engine/lane.h"

#include "coll/engine/message_step.h"
#include "coll/engine/ring_step.h"
#include "coll/engine/value.h"

static void begin_segment(rdp_engine *engine, rdp_lane *lane)
{
    const rdp_job *job = engine->job;
    rdp_segment *segment = &lane->segment;
    *segment =
        rdp_segment_at(engine->plan, &job->shape, &engine->team->topology, lane->segment_index);
    size_t kept = segment->kept_end - segment->kept_first;
    lane->works_in_result = engine->plain_out && kept > 0 &&
                            (kept == segment->count || engine->plan->cut == RDP_CUT_ACROSS);
    ptrdiff_t offset = (ptrdiff_t)segment->out_first - (ptrdiff_t)segment->kept_first;
    lane->work = lane->works_in_result
                     ? rdp_displace(job->operands.out, offset * (ptrdiff_t)job->shape.size)
                     : lane->buffer;
    lane->stage = segment->count > 0 ? 0 : engine->plan->stage_count;
    lane->chunk_first = 0;
    lane->leg = 0;
    lane->turn = NULL;
    lane->step = NULL;
    lane->in_work = lane->stage_began_in_work = false;
}

static void end_segment(rdp_engine *engine, rdp_lane *lane)
{
    rdp_job *job = engine->job;
    rdp_combiner *combiner = &job->combiner;
    const rdp_segment *segment = &lane->segment;
    rdp_transfer kept = {0, 0, segment->kept_first, segment->kept_end};
    if (kept.first == kept.end || (!lane->in_work && job->operands.in_place))
        return;
    char *work = rdp_work_at(engine, lane, kept.first);
    if (!lane->in_work)
        rdp_value_copy(engine, lane, &kept, work, combiner->space);
    if (!lane->works_in_result)
        rdp_store(combiner, &job->operands, segment->out_first, kept.end - kept.first, work,
                  combiner->space);
}

static void next_chunk(const rdp_plan *plan, rdp_lane *lane)
{
    const rdp_plan_stage *stage = &plan->stages[lane->stage];
    lane->round += (uint32_t)stage->rounds;
    lane->chunk_first += stage->chunk;
    if (lane->chunk_first < lane->segment.count) {
        lane->leg = stage->first_leg;
        lane->in_work = lane->stage_began_in_work;
    } else {
        lane->stage++;
        lane->chunk_first = 0;
        lane->stage_began_in_work = lane->in_work;
    }
}

/* False at the segment's end. */
static bool next_turn(rdp_engine *engine, rdp_lane *lane)
{
    const rdp_plan *plan = engine->plan;
    const rdp_known_plan *known = engine->known;
    lane->step_index = 0;
    while (!lane->turn && lane->stage < plan->stage_count) {
        const rdp_plan_stage *stage = &plan->stages[lane->stage];
        size_t count = rdp_min(stage->chunk, lane->segment.count - lane->chunk_first);
        if (lane->leg == stage->end_leg) {
            next_chunk(plan, lane);
            continue;
        }
        if (plan == &known->plan && known->step_count > 0 && count == plan->longest &&
            !lane->segment.led_by_last &&
            (plan->cut != RDP_CUT_ACROSS ||
             lane->segment.kept_end - lane->segment.kept_first == plan->length))
            lane->turn = &known->turn;
        else if (rdp_turn_begin(&lane->own_turn, plan, &engine->job->shape, &engine->team->topology,
                                &lane->segment, lane->leg, count))
            lane->turn = &lane->own_turn;
        lane->leg++;
    }
    return lane->turn != NULL;
}

static bool next_step(rdp_engine *engine, rdp_lane *lane)
{
    const rdp_known_plan *known = engine->known;
    lane->step_state = lane->cursor = 0;
    while (lane->turn || next_turn(engine, lane)) {
        int index = lane->step_index++;
        if (lane->turn == &known->turn)
            lane->step = index < known->step_count ? &known->steps[index] : NULL;
        else
            lane->step = rdp_turn_step(lane->turn, index, &lane->own_step) ? &lane->own_step : NULL;
        if (lane->step)
            return true;

        lane->turn = NULL;
    }
    return false;
}

/* A lane's turn ends with its segment, or with a step that sends: the other lanes then work while
 * the answer is on its way. */
static rdp_headway advance(rdp_engine *engine, rdp_lane *lane)
{
    const rdp_plan *plan = engine->plan;
    rdp_headway headway = RDP_STUCK;
    for (bool has_sent = false; lane->step || next_step(engine, lane); headway = RDP_MOVED) {
        const rdp_step *step = lane->step;
        if (lane->outgoing_count > 0 && !lane->turn->leg->level->by_messages)
            rdp_messages_start(engine, lane);
        if (has_sent || !(lane->turn->leg->level->by_messages ? rdp_message_step(engine, lane)
                                                              : rdp_ring_step(engine, lane)))
            return headway;
        lane->step = NULL;
        has_sent = step->send_count > 0 && plan->lanes > 1 && !lane->turn->leg->level->by_messages;
    }
    if (plan->by_messages && !rdp_messages_sent(engine, lane))
        return headway;
    end_segment(engine, lane);
    lane->segment_index += (size_t)plan->lanes;
    lane->is_finished = lane->segment_index >= plan->segment_count;
    if (!lane->is_finished)
        begin_segment(engine, lane);
    return RDP_MOVED;
}

void rdp_lanes_start(rdp_engine *engine)
{
    engine->verified_count = 0;
    for (int index = 0; index < engine->plan->lanes; index++) {
        rdp_lane *lane = &engine->lanes[index];
        lane->index = index;
        lane->segment_index = (size_t)index;
        lane->round = index == 0 ? engine->round : 0;
        lane->is_finished = false;
        begin_segment(engine, lane);
    }
}

/* A lane that ran far ahead would leave another to finish alone, with nothing to overlap. */
static bool may_advance(const rdp_engine *engine, const rdp_lane *lane)
{
    int lanes = engine->plan->lanes;
    for (const rdp_lane *other = engine->lanes; other < engine->lanes + lanes; other++)
        if (!other->is_finished && other->segment_index + 2 * (size_t)lanes <= lane->segment_index)
            return false;
    return !lane->is_finished;
}

rdp_headway rdp_lanes_advance(rdp_engine *engine)
{
    bool moved = false, done = true;
    for (rdp_lane *lane = engine->lanes; lane < engine->lanes + engine->plan->lanes; lane++) {
        size_t segment = lane->segment_index;
        if (may_advance(engine, lane) && advance(engine, lane) == RDP_MOVED)
            moved = true;
        /* The next segment's messages start before another lane's test can hold them up. */
        if (lane->segment_index != segment && engine->plan->by_messages &&
            may_advance(engine, lane))
            advance(engine, lane);
        done = done && lane->is_finished;
    }
    return done ? RDP_DONE : moved ? RDP_MOVED : RDP_STUCK;
}
