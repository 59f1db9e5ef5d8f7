#include "coll/engine/task.h"
#include "coll/engine/buffers.h"
#include "coll/engine/flags.h"
#include "coll/engine/fold.h"
#include "coll/engine/in_place.h"
#include "coll/engine/plans.h"
#include "coll/engine/slots.h"
#include "coll/transport/device_slots.h"

enum {
    BEGINNING,
    POSTING_SHORT,
    COLLECTING_SHORT,
    OFFERING,
    MEETING,
    GETTING_DEVICE_SLOTS,
    GETTING_LONG_SLOTS,
    RUNNING,
    RECLAIMING,
    ENDED
};

/* ---- A plan that is one post and one fold skips the lanes ---- */

static int post_short(rdp_task *task, rdp_engine *engine)
{
    const rdp_step *step = &task->known->step;
    const rdp_job *job = &task->job;
    rdp_ring *ring = engine->ring;
    size_t bytes = job->inputs * job->shape.size;
    unsigned slots = bytes <= RDP_INLINE_BYTES ? 0 : RDP_SLOTS;
    if (step->send_count == 0)
        return COLLECTING_SHORT;
    if (!rdp_look_for_room(engine, 0, 0, slots))
        return POSTING_SHORT;
    if (!engine->is_lost) {
        memcpy(rdp_ring_data(ring, ring->place, 0, 0, bytes), job->operands.in, bytes);
        rdp_ring_publish(ring, 0, 0, 0);
        rdp_ring_note_readers(ring, 0, 0, slots, false, step->sends, step->send_count);
    }
    return COLLECTING_SHORT;
}

static int collect_short(rdp_task *task, rdp_engine *engine)
{
    const rdp_step *step = &task->known->step;
    rdp_job *job = &task->job;
    size_t bytes = job->inputs * job->shape.size;
    for (; task->phase_state < step->receive_count; task->phase_state++) {
        int flags = rdp_look_for_post(engine, step->receives[task->phase_state].peer, 0, 0);
        if (flags < 0)
            return COLLECTING_SHORT;
        job->combiner.damage |= (unsigned)flags;
    }
    const char *sources[RDP_MAX_FAN + 1];
    int own = task->known->own_position;
    sources[own] = job->operands.in;
    for (int i = 0; i < step->receive_count; i++)
        sources[i + (i >= own)] = rdp_ring_data(engine->ring, step->receives[i].peer, 0, 0, bytes);
    if (step->receive_count > 0)
        rdp_fold(&job->combiner, sources, step->receive_count + 1, job->operands.out, job->inputs);
    else if (job->outputs > 0 && !job->operands.in_place)
        memcpy(job->operands.out, job->operands.in, bytes);
    rdp_ring_end(engine->ring);
    return ENDED;
}

/* ---- Any other plan ---- */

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
    rdp_buffers_assign(engine);
    shift_result(task, engine);
    see_what_is_plain(engine);
    bool is_long = bytes >= RDP_OFFER_BYTES && combiner->space == RDP_SPACE_HOST;
    /* Data that passes through the host in pieces is combined there sooner than it could go back.
     */
    if (is_long && !combiner->keeps_to_host && !combiner->op->binding->backend->synchronous)
        combiner->keeps_to_host = true;
    if (is_long && engine->plan->by_ring && engine->plain_in && task->team->maps_buffers &&
        !job->operands.in_place)
        engine->lent = rdp_place_of(job->operands.in, bytes);
    note_way(task, engine->plan);
    rdp_lanes_start(engine);
    return RUNNING;
}

static int start_on_host(rdp_task *task, rdp_engine *engine)
{
    if (engine->device_memory)
        rdp_buffers_give_back(engine);
    bool wants = task->known->needs_long_slots || (task->wants_long_slots && engine->ring);
    task->phase_state = 0;
    if (wants && !engine->is_lost && task->team->long_slots == RDP_UNASKED)
        return GETTING_LONG_SLOTS;
    if (task->known->needs_long_slots && task->team->long_slots == RDP_NO)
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

static int begin_long(rdp_task *task, rdp_engine *engine)
{
    const rdp_job *job = &task->job;
    engine->plan = &task->known->plan;
    engine->round = 0;
    engine->notes_seen = -1;
    engine->lent = 0;
    task->is_shifted = false;
    if (job->inputs * job->shape.size < RDP_OFFER_BYTES ||
        (engine->plan->by_ring && engine->ring->size > RDP_MAX_FAN))
        return start_on_host(task, engine);
    bool on_device = prepare_device(engine);
    if (!engine->plan->by_ring)
        return (on_device ? start_on_device : start_on_host)(task, engine);
    see_what_is_plain(engine);
    task->offer = on_device ? (rdp_offer){RDP_OFFER_DEVICE, 0, 0} : rdp_in_place_offer(engine);
    return OFFERING;
}

/* A rank that offers nothing knows the outcome, so it does not wait. */
static int compare_offers(rdp_task *task, rdp_engine *engine)
{
    bool alike = task->offer.kind != RDP_OFFER_NOTHING;
    if (!rdp_share_notes(engine, &task->offer, sizeof task->offer, 0, alike))
        return OFFERING;
    alike = alike && !engine->is_lost;
    for (int place = 0; place < engine->ring->size && alike; place++) {
        rdp_offer other;
        rdp_read_note(engine, place, &other, sizeof other);
        alike = other.kind == task->offer.kind;
    }
    bool in_place = alike && task->offer.kind != RDP_OFFER_DEVICE;
    if (in_place) {
        rdp_in_place_run(engine);
        task->way = (rdp_way){"in place", NULL, 0};
    }
    rdp_end_notes(engine);
    return in_place ? MEETING : (alike ? start_on_device : start_on_host)(task, engine);
}

static int meet(rdp_task *task, rdp_engine *engine)
{
    if (!rdp_share_notes(engine, NULL, 0, task->job.combiner.damage, true))
        return MEETING;
    task->job.combiner.damage |= engine->note_flags;
    rdp_end_ring_call(engine);
    return ENDED;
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
    return engine->lent ? RECLAIMING : ENDED;
}

static int begin(rdp_task *task, rdp_engine *engine)
{
    rdp_team *team = task->team;
    rdp_job *job = &task->job;
    engine->team = team;
    engine->ring = team->ring;
    engine->job = job;
    engine->is_lost = false;
    if (engine->ring && engine->ring->has_refused)
        team->calls += rdp_ring_refusal_counts(engine->ring);
    engine->first_stamp = rdp_first_stamp(job->signature + team->salt, ++team->calls);
    job->combiner.scratch = rdp_engine_scratch(team);
    task->phase_state = 0;
    if (engine->ring)
        rdp_ring_begin(engine->ring, team->calls, engine->first_stamp);
    if (job->inputs == 0) {
        task->way = (rdp_way){NULL, NULL, 0};
        if (engine->ring)
            rdp_ring_end(engine->ring);
        return ENDED;
    }
    task->known = rdp_plan_recall(team, job);
    if (!task->known->is_short || job->combiner.element.form != RDP_DENSE ||
        job->combiner.op->binding || task->wants_long_slots)
        return begin_long(task, engine);
    task->way = (rdp_way){task->known->plan.legs[0].algorithm->name, NULL, 0};
    return POSTING_SHORT;
}

static __attribute__((noinline)) rdp_headway advance_long(rdp_task *task, rdp_engine *engine)
{
    for (rdp_headway headway = RDP_STUCK;; headway = RDP_MOVED) {
        int phase = task->phase;
        if (phase == OFFERING) {
            phase = compare_offers(task, engine);
        } else if (phase == MEETING) {
            phase = meet(task, engine);
        } else if (phase == GETTING_DEVICE_SLOTS &&
                   rdp_get_device_slots(engine, &task->phase_state)) {
            phase = start_on_device(task, engine);
        } else if (phase == GETTING_LONG_SLOTS && rdp_get_long_slots(engine, &task->phase_state)) {
            phase = start_on_host(task, engine);
        } else if (phase == RUNNING) {
            rdp_headway of_lanes = rdp_lanes_advance(engine);
            if (of_lanes != RDP_DONE)
                return of_lanes == RDP_MOVED ? RDP_MOVED : headway;
            phase = end_lanes(task, engine);
        } else if (phase == RECLAIMING && rdp_ring_borrower(engine->ring) < 0) {
            /* The program may change its input once the call returns. */
            phase = ENDED;
        }
        if (phase == ENDED)
            return RDP_DONE;
        if (phase == task->phase)
            return headway;
        task->phase = phase;
    }
}

rdp_headway rdp_task_advance(rdp_task *task)
{
    rdp_engine *engine = rdp_engine_of(task->team);
    if (task->phase == BEGINNING)
        task->phase = begin(task, engine);
    if (task->phase == POSTING_SHORT)
        task->phase = post_short(task, engine);
    if (task->phase == COLLECTING_SHORT)
        task->phase = collect_short(task, engine);
    if (task->phase == ENDED)
        return RDP_DONE;
    return task->phase <= COLLECTING_SHORT ? RDP_STUCK : advance_long(task, engine);
}

/* Once a rank has completed one exchange, all have ended the one before, so its slot is free. */
bool rdp_task_owes_nothing(rdp_team *team, const rdp_job *job)
{
    if (job->inputs == 0 || team->size == 1)
        return job->inputs == 0;
    const rdp_known_plan *known = rdp_plan_recall(team, job);
    return known->is_short && known->plan.legs[0].algorithm == &rdp_exchange;
}
