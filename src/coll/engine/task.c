#include "coll/engine/task.h"
#include "coll/engine/buffers.h"
#include "coll/engine/flags.h"
#include "coll/engine/fold.h"
#include "coll/engine/in_place.h"
#include "coll/engine/plans.h"
#include "coll/engine/slots.h"
#include "coll/engine/stream.h"
#include "coll/transport/device_slots.h"

enum {
    OFFERING = RDP_FIRST_LONG_PHASE,
    PROBING,
    MEETING,
    GETTING_DEVICE_SLOTS,
    GETTING_LONG_SLOTS,
    RUNNING,
    STREAMING,
    RECLAIMING,
};

static void see_what_is_plain(rdp_engine *engine)
{
    const rdp_job *job = engine->job;
    engine->plain_in = rdp_is_plain(&job->combiner, job->operands.in, job->operands.in_space);
    engine->plain_out = job->outputs == 0 ||
                        rdp_is_plain(&job->combiner, job->operands.out, job->operands.out_space);
}

static void note_way(rdp_task *task, const rdp_plan *plan)
{
    task->way = (rdp_way){NULL, NULL, 0};
    for (const rdp_leg *leg = plan->legs; leg < plan->legs + plan->leg_count; leg++) {
        if (leg->level->by_messages)
            task->way = (rdp_way){task->way.node, leg->algorithm->name, leg->level->size};
        else if (leg->goal != RDP_FROM_ROOT)
            task->way.node =
                task->job.combiner.space == RDP_SPACE_DEVICE ? "device" : leg->algorithm->name;
    }
}

/* A piece of the result may lie on input that another lane has yet to send. */
static void shift_result(rdp_task *task, const rdp_engine *engine)
{
    rdp_job *job = &task->job;
    if (!job->operands.in_place || !rdp_scatters(job->shape.collective) ||
        (engine->plan->cut == RDP_CUT_ACROSS && !job->shape.starts))
        return;
    task->result = job->operands.out;
    job->operands.out = rdp_element_at(&job->combiner, job->operands.in,
                                       rdp_block_start(&job->shape, task->team->rank));
    task->is_shifted = job->operands.out != task->result;
}

static void move_result_back(rdp_task *task, rdp_engine *engine)
{
    rdp_job *job = &task->job;
    rdp_combiner *combiner = &job->combiner;
    rdp_operands ends = job->operands;
    ends.in = ends.out;
    ends.out = task->result;
    for (size_t done = 0, piece = engine->plan->longest; done < job->outputs; done += piece) {
        size_t now = rdp_min(piece, job->outputs - done);
        rdp_load(combiner, &ends, done, now, engine->lanes[0].buffer, combiner->space);
        rdp_store(combiner, &ends, done, now, engine->lanes[0].buffer, combiner->space);
    }
}

static int start_lanes(rdp_task *task, rdp_engine *engine)
{
    rdp_job *job = &task->job;
    rdp_combiner *combiner = &job->combiner;
    size_t bytes = job->inputs * job->shape.size;
    if (engine->device_memory)
        rdp_buffers_assign(engine);
    shift_result(task, engine);
    see_what_is_plain(engine);
    bool is_long = bytes >= RDP_OFFER_BYTES && combiner->space == RDP_SPACE_HOST;
    /* Data that passes through the host in pieces is combined there sooner than it could go back.
     */
    if (is_long && !combiner->keeps_to_host && !combiner->op->binding->backend->synchronous)
        combiner->keeps_to_host = true;
    if (is_long && engine->plan->by_ring && engine->plain_in && task->team->maps_buffers &&
        !job->operands.in_place && engine->plan->preferred.mappable != RDP_MAP_COPIED)
        engine->lent = rdp_place_of(job->operands.in, bytes);
    note_way(task, engine->plan);
    if (engine->plan == &engine->known->plan && engine->known->is_stream && engine->plain_in &&
        engine->plain_out) {
        rdp_stream_start(engine);
        return STREAMING;
    }
    if (!engine->device_memory)
        rdp_buffers_assign(engine);
    rdp_lanes_start(engine);
    return RUNNING;
}

static int start_on_host(rdp_task *task, rdp_engine *engine)
{
    if (engine->device_memory)
        rdp_buffers_give_back(engine);
    bool wants = engine->known->needs_long_slots || (task->wants_long_slots && engine->ring);
    task->phase_state = 0;
    if (wants && !engine->is_lost && task->team->long_slots == RDP_UNASKED)
        return GETTING_LONG_SLOTS;
    if (engine->known->needs_long_slots && task->team->long_slots == RDP_NO)
        engine->plan = rdp_plan_for_short_slots(engine);
    return start_lanes(task, engine);
}

static int start_on_device(rdp_task *task, rdp_engine *engine)
{
    task->phase_state = 0;
    if (engine->plan->by_ring && task->team->device_slots != RDP_YES)
        return task->team->device_slots == RDP_UNASKED ? GETTING_DEVICE_SLOTS
                                                       : start_on_host(task, engine);
    engine->plan = &engine->other_plan;
    return start_lanes(task, engine);
}

/* Whether this rank would run the plan on its device. If so it has the memory to. */
static bool prepare_device(rdp_engine *engine)
{
    const rdp_combiner *combiner = &engine->job->combiner;
    const rdp_binding *binding = combiner->op->binding;
    if (combiner->keeps_to_host || combiner->damage || !binding->backend->export_memory ||
        combiner->element.form == RDP_PACKED ||
        combiner->op->kernel->descriptor.element_alignment > RDP_SCRATCH_ALIGNMENT)
        return false;
    const rdp_device_slots *slots = engine->plan->by_ring ? engine->ring->device_slots : NULL;
    if (engine->plan->by_ring && engine->team->device_slots == RDP_NO)
        return false;
    return (!slots || (slots->backend == binding->backend && slots->index == binding->index)) &&
           rdp_buffers_borrow(engine, rdp_plan_for_device(engine));
}

/* Below a short slot's size some ranks may be on the short path, which has no offers. */
static bool compares_buffers(const rdp_plan *plan, size_t bytes)
{
    bool is_asked =
        plan->preferred.mappable == RDP_MAP_IN_PLACE || plan->preferred.pulling == RDP_PULL_ALWAYS;
    return bytes >= (plan->by_messages ? RDP_OFFER_BYTES : RDP_IN_PLACE_BYTES) ||
           (is_asked && bytes > RDP_SHORT_SLOT_BYTES);
}

static int begin_long(rdp_task *task, rdp_engine *engine)
{
    const rdp_job *job = &task->job;
    engine->plan = &engine->known->plan;
    engine->round = 0;
    engine->notes_seen = -1;
    engine->lent = 0;
    task->is_shifted = false;
    size_t bytes = job->inputs * job->shape.size;
    if (!compares_buffers(engine->plan, bytes) ||
        (engine->plan->by_ring && engine->ring->size > RDP_MAX_FAN))
        return start_on_host(task, engine);
    bool on_device = bytes >= RDP_OFFER_BYTES && prepare_device(engine);
    if (!engine->plan->by_ring)
        return (on_device ? start_on_device : start_on_host)(task, engine);
    see_what_is_plain(engine);
    task->offer = on_device ? (rdp_offer){.ways = RDP_OFFERS_DEVICE} : rdp_in_place_offer(engine);
    return OFFERING;
}

static int run_in_place(rdp_task *task, rdp_engine *engine, bool pulls)
{
    rdp_in_place_run(engine, pulls);
    task->way = (rdp_way){pulls ? "kernel copies" : "in place", NULL, 0};
    return MEETING;
}

/* A rank that offers nothing knows the outcome, so it does not wait, unless it is timing the call.
 */
static int compare_offers(rdp_task *task, rdp_engine *engine)
{
    uint64_t ways = task->offer.ways;
    rdp_pull_trials *trials = &engine->pull_trials;
    if (!ways && !trials->running)
        rdp_ring_decline(engine->ring);
    else if (!rdp_share_offers(engine, &task->offer))
        return OFFERING;
    for (int place = 0; place < engine->ring->size && ways; place++)
        ways &= engine->offers[place].ways;
    rdp_end_notes(engine);
    ways = engine->is_lost ? 0 : ways;
    if (trials->running)
        rdp_pull_trials_start_clock(trials, (ways & ~(uint64_t)RDP_OFFERS_PULLING) == 0 &&
                                                ways == (task->offer.ways & RDP_OFFERS_PULLING));
    if (ways & RDP_OFFERS_MAPPING)
        return run_in_place(task, engine, false);
    if (ways & RDP_OFFERS_PULLING) {
        task->phase_state = rdp_in_place_probe(engine);
        return PROBING;
    }
    return (ways ? start_on_device : start_on_host)(task, engine);
}

static int compare_probes(rdp_task *task, rdp_engine *engine)
{
    if (!rdp_share_notes(engine, NULL, 0, task->phase_state ? 0 : RDP_SPOILED))
        return PROBING;
    engine->team->pulls = engine->note_flags ? RDP_NO : RDP_YES;
    rdp_end_notes(engine);
    return engine->team->pulls == RDP_YES ? run_in_place(task, engine, true)
                                          : start_on_host(task, engine);
}

static int meet(rdp_task *task, rdp_engine *engine)
{
    if (!rdp_share_notes(engine, NULL, 0, task->job.combiner.damage))
        return MEETING;
    task->job.combiner.damage |= engine->note_flags;
    rdp_end_ring_call(engine);
    return RDP_ENDED;
}

static int end_lanes(rdp_task *task, rdp_engine *engine)
{
    if (engine->ring)
        rdp_end_ring_call(engine);
    if (task->is_shifted)
        move_result_back(task, engine);
    if (engine->device_memory) {
        rdp_await_device(&task->job.combiner);
        rdp_buffers_give_back(engine);
    }
    return engine->lent ? RECLAIMING : RDP_ENDED;
}

static int begin(rdp_task *task, rdp_engine *engine)
{
    rdp_team *team = task->team;
    rdp_job *job = &task->job;
    rdp_engine_begin(team, job->signature);
    rdp_engine_take(engine, job);
    if (job->inputs == 0) {
        task->way = (rdp_way){NULL, NULL, 0};
        if (engine->ring)
            rdp_ring_end(engine->ring);
        return RDP_ENDED;
    }
    engine->known = rdp_plan_recall(team, &job->shape, job->signature);
    if (!engine->known->is_short ||
        !rdp_is_short_material(job->combiner.op, &job->combiner.element) || task->wants_long_slots)
        return begin_long(task, engine);
    task->way = (rdp_way){engine->known->plan.legs[0].algorithm->name, NULL, 0};
    return RDP_POSTING_SHORT;
}

static rdp_headway advance_long(rdp_task *task, rdp_engine *engine)
{
    for (rdp_headway headway = RDP_STUCK;; headway = RDP_MOVED) {
        int phase = task->phase;
        if (phase == STREAMING || phase == RUNNING) {
            rdp_headway of_data =
                phase == STREAMING ? rdp_stream_advance(engine) : rdp_lanes_advance(engine);
            if (of_data != RDP_DONE)
                return of_data == RDP_MOVED ? RDP_MOVED : headway;
            phase = end_lanes(task, engine);
        } else if (phase == OFFERING) {
            phase = compare_offers(task, engine);
        } else if (phase == PROBING) {
            phase = compare_probes(task, engine);
        } else if (phase == MEETING) {
            phase = meet(task, engine);
        } else if (phase == GETTING_DEVICE_SLOTS &&
                   rdp_get_device_slots(engine, &task->phase_state)) {
            phase = start_on_device(task, engine);
        } else if (phase == GETTING_LONG_SLOTS && rdp_get_long_slots(engine, &task->phase_state)) {
            phase = start_on_host(task, engine);

        } else if (phase == RECLAIMING && rdp_ring_borrower(engine->ring) < 0) {
            /* The program may change its input once the call returns. */
            phase = RDP_ENDED;
        }
        if (phase == RDP_ENDED && engine->pull_trials.running)
            rdp_pull_trials_end(&engine->pull_trials);
        if (phase == RDP_ENDED)
            return RDP_DONE;
        if (phase == task->phase)
            return headway;
        task->phase = phase;
    }
}

__attribute__((flatten)) rdp_headway rdp_task_advance_fully(rdp_task *task)
{
    rdp_engine *engine = rdp_engine_of(task->team);
    const rdp_job *job = &task->job;
    if (task->phase == RDP_BEGINNING)
        task->phase = begin(task, engine);
    if (task->phase == RDP_POSTING_SHORT) {
        size_t bytes = job->inputs * job->shape.size;
        if (engine->known->posting && !rdp_look_for_room(engine, 0, 0, rdp_short_slots(bytes)))
            return RDP_STUCK;
        if (engine->known->posting && !engine->is_lost)
            rdp_short_post(engine->ring, engine->known, job->operands.in, bytes);
        task->phase = RDP_COLLECTING_SHORT;
    }
    if (task->phase == RDP_COLLECTING_SHORT)
        return rdp_short_collect(engine) ? RDP_DONE : RDP_STUCK;
    return task->phase == RDP_ENDED ? RDP_DONE : advance_long(task, engine);
}

/* Once a rank has completed one exchange, all have ended the one before, so its slot is free. */
bool rdp_task_owes_nothing(rdp_team *team, const rdp_shape *shape, uint64_t layout)
{
    if (shape->count == 0 || team->size == 1)
        return true;
    const rdp_known_plan *known =
        rdp_plan_recall(team, shape, rdp_signature(shape, layout, team->size));
    return known->is_short && known->plan.legs[0].algorithm == &rdp_exchange;
}
