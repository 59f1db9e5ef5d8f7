#include "coll/engine/lane.h"
#include "coll/engine/message_step.h"
#include "coll/engine/ring_step.h"
#include "coll/engine/value.h"

enum { AT_SEGMENT, AT_CHUNK, AT_LEG, AT_STEP, IN_STEP, FLUSHING, FINISHED };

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

static void end_chunk(rdp_lane *lane, const rdp_plan_stage *stage)
{
    lane->round += (uint32_t)stage->rounds;
    lane->chunk_first += stage->chunk;
    if (lane->chunk_first >= lane->segment.count) {
        lane->stage++;
        lane->chunk_first = 0;
        lane->stage_began_in_work = lane->in_work;
    }
}

static int begin_leg(rdp_engine *engine, rdp_lane *lane)
{
    const rdp_plan_stage *stage = &engine->plan->stages[lane->stage];
    size_t count = rdp_min(stage->chunk, lane->segment.count - lane->chunk_first);
    lane->step_index = 0;
    while (lane->leg < stage->end_leg)
        if (rdp_turn_begin(&lane->turn, engine->plan, &engine->job->shape, &engine->team->topology,
                           &lane->segment, lane->leg++, count))
            return AT_STEP;
    end_chunk(lane, stage);
    return AT_CHUNK;
}

/* A turn ends with a step that sends, so that all lanes post before any waits for its answer. */
static rdp_headway advance(rdp_engine *engine, rdp_lane *lane)
{
    const rdp_plan *plan = engine->plan;
    rdp_headway headway = RDP_STUCK;
    for (;; headway = RDP_MOVED) {
        switch (lane->state) {
        case AT_SEGMENT:
            begin_segment(engine, lane);
            lane->state = AT_CHUNK;
            break;
        case AT_CHUNK:
            if (lane->stage == plan->stage_count) {
                end_segment(engine, lane);
                lane->segment_index += (size_t)plan->lanes;
                lane->state = lane->segment_index < plan->segment_count ? AT_SEGMENT : FINISHED;
                return lane->state == FINISHED ? RDP_DONE : RDP_MOVED;
            }
            lane->in_work = lane->stage_began_in_work;
            lane->leg = plan->stages[lane->stage].first_leg;
            lane->state = AT_LEG;
            break;
        case AT_LEG:
            lane->state = begin_leg(engine, lane);
            break;
        case AT_STEP:
            lane->step_state = lane->cursor = 0;
            lane->state = rdp_turn_step(&lane->turn, lane->step_index++, &lane->step) ? IN_STEP
                          : lane->turn.leg->level->by_messages                        ? FLUSHING
                                                                                      : AT_LEG;
            break;
        case IN_STEP:
            if (!(lane->turn.leg->level->by_messages ? rdp_message_step : rdp_ring_step)(engine,
                                                                                         lane))
                return headway;
            lane->state = AT_STEP;
            if (lane->step.send_count > 0 && lane->step.receive_count == 0 && plan->lanes > 1 &&
                lane->turn.leg->goal != RDP_TO_ROOT)
                return RDP_MOVED;
            break;
        case FLUSHING:
            if (!rdp_messages_sent(engine, lane))
                return headway;
            lane->state = AT_LEG;
            break;
        default:
            return RDP_DONE;
        }
    }
}

void rdp_lanes_start(rdp_engine *engine)
{
    for (int index = 0; index < engine->plan->lanes; index++) {
        rdp_lane *lane = &engine->lanes[index];
        lane->index = index;
        lane->segment_index = (size_t)index;
        lane->round = index == 0 ? engine->round : 0;
        lane->state = AT_SEGMENT;
    }
}

rdp_headway rdp_lanes_advance(rdp_engine *engine)
{
    bool moved = false, done = true;
    for (rdp_lane *lane = engine->lanes; lane < engine->lanes + engine->plan->lanes; lane++) {
        if (lane->state == FINISHED)
            continue;
        rdp_headway headway = advance(engine, lane);
        moved = moved || headway != RDP_STUCK;
        done = done && headway == RDP_DONE;
    }
    return done ? RDP_DONE : moved ? RDP_MOVED : RDP_STUCK;
}
