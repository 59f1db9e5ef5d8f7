#include "coll/engine/message_step.h"
#include "coll/engine/value.h"

#include <stdlib.h>

enum { BEGINNING, AWAITING_ENVELOPES, AWAITING_DATA };
enum { MAX_ROUNDS = 128 };

static size_t round_up(size_t bytes, size_t unit)
{
    return rdp_divide_up(bytes, unit) * unit;
}

static size_t bytes_of(const rdp_engine *engine, const rdp_transfer *transfer)
{
    return (transfer->end - transfer->first) * engine->job->shape.size;
}

/* Nodes count their rounds differently, so a message's are counted from its segment. */
static uint64_t stamp_of(const rdp_engine *engine, const rdp_lane *lane, int round)
{
    return rdp_stamp(engine->first_stamp,
                     (uint32_t)lane->segment_index * MAX_ROUNDS + (uint32_t)round);
}

static char *next_in_box(char *data, size_t bytes)
{
    return data + round_up(bytes, RDP_BOX_ALIGNMENT) + RDP_BOX_ALIGNMENT;
}

static char *next_in_inbox(char *data, size_t bytes)
{
    return next_in_box(data, rdp_max(bytes, RDP_ENCLOSED_BYTES));
}

static rdp_envelope *envelope_of(char *data)
{
    return (rdp_envelope *)data - 1;
}

static bool mpi_takes_value(const rdp_engine *engine)
{
    return engine->job->combiner.space == RDP_SPACE_HOST || engine->mpi_takes_device_memory;
}

static bool test(rdp_engine *engine, rdp_batch *batch)
{
    int status = REDOP_SUCCESS;
    bool done = rdp_batch_test(batch, &status);
    rdp_note(&engine->job->combiner, status);
    return done;
}

static void receive(rdp_engine *engine, rdp_lane *lane, int rank, const void *room, size_t bytes)
{
    rdp_note(&engine->job->combiner,
             rdp_batch_receive(&lane->receives, &engine->team->connection.route, lane->index, rank,
                               (void *)room, bytes));
}

static void send(rdp_lane *lane, int rank, const void *data, size_t bytes)
{
    lane->outgoing[lane->outgoing_count++] = (rdp_outgoing){rank, (uint32_t)bytes, data};
}

static bool start_sends(rdp_engine *engine, rdp_lane *lane)
{
    for (const rdp_outgoing *each = lane->outgoing; each < lane->outgoing + lane->outgoing_count;
         each++)
        rdp_note(&engine->job->combiner,
                 rdp_batch_send(&lane->sends, &engine->team->connection.route, lane->index,
                                each->rank, each->data, each->bytes));
    lane->outgoing_count = 0;
    return true;
}

/* Whether long data can go straight to its place in `work`, which must then hold nothing of use. */
static bool lands_in_work(const rdp_engine *engine, const rdp_lane *lane, int index)
{
    const rdp_step *step = lane->step;
    if (!lane->in_work && engine->job->operands.in_place && lane->works_in_result)
        return false;
    const rdp_transfer *from = &step->receives[index];
    return !step->combines ||
           (!lane->in_work && engine->plain_in && (index == 0 || !rdp_same_range(from, from - 1)));
}

static void drain(rdp_engine *engine, rdp_lane *lane, int index, size_t bytes)
{
    lane->sinks[index] = bytes <= RDP_NETWORK_SEGMENT_BYTES ? malloc(bytes) : NULL;
    receive(engine, lane, lane->step->receives[index].peer, lane->sinks[index],
            lane->sinks[index] ? bytes : 0);
}

static bool is_verified(const rdp_engine *engine, int peer)
{
    for (int i = 0; i < engine->verified_count; i++)
        if (engine->verified[i] == peer)
            return true;
    return false;
}

static void receive_data(rdp_engine *engine, rdp_lane *lane, int index, size_t landed)
{
    const rdp_combiner *combiner = &engine->job->combiner;
    const rdp_transfer *from = &lane->step->receives[index];
    if (!combiner->damage && mpi_takes_value(engine)) {
        if (lands_in_work(engine, lane, index))
            lane->arrived[index] = rdp_work_at(engine, lane, from->first);
        else if (combiner->space == RDP_SPACE_DEVICE)
            lane->arrived[index] = lane->landing + landed;
    }
    receive(engine, lane, from->peer, lane->arrived[index], bytes_of(engine, from));
    lane->awaits_data |= UINT64_C(1) << index;
}

/* Long data waits for its envelope to be read, unless an earlier one has shown that the peer
 * agrees.
 */
static void receive_envelopes(rdp_engine *engine, rdp_lane *lane)
{
    char *data = lane->inbox + RDP_BOX_ALIGNMENT;
    size_t landed = 0;
    lane->awaits_data = 0;
    for (int i = 0; i < lane->step->receive_count; i++) {
        const rdp_transfer *from = &lane->step->receives[i];
        size_t bytes = bytes_of(engine, from);
        *envelope_of(data) = (rdp_envelope){0, 0};
        receive(engine, lane, from->peer, envelope_of(data),
                sizeof(rdp_envelope) + RDP_ENCLOSED_BYTES);
        lane->arrived[i] = data;
        if (bytes > RDP_ENCLOSED_BYTES && is_verified(engine, from->peer))
            receive_data(engine, lane, i, landed);
        data = next_in_inbox(data, bytes);
        landed += round_up(bytes, RDP_SCRATCH_ALIGNMENT);
    }
}

static void open_envelopes(rdp_engine *engine, rdp_lane *lane)
{
    rdp_combiner *combiner = &engine->job->combiner;
    const rdp_step *step = lane->step;
    char *data = lane->inbox + RDP_BOX_ALIGNMENT;
    size_t landed = 0;
    for (int i = 0; i < step->receive_count; i++) {
        const rdp_transfer *from = &step->receives[i];
        rdp_envelope envelope = *envelope_of(data);
        size_t bytes = bytes_of(engine, from);
        bool has_more = envelope.following && !(lane->awaits_data >> i & 1);
        if ((envelope.stamp & ~(uint64_t)RDP_STAMP_FLAGS) !=
            stamp_of(engine, lane, step->receive_round)) {
            rdp_note(combiner,
                     RDP_FAIL(REDOP_ERR_MISMATCH,
                              "%s: rank %d disagrees on the collective, count, datatype "
                              "or root: REDOP_CHECK=1 says which",
                              rdp_collective_name(engine->job->shape.collective), from->peer));
            if (has_more)
                drain(engine, lane, i, envelope.following);
        } else {
            combiner->damage |= envelope.stamp & RDP_DAMAGE;
            if (has_more)
                receive_data(engine, lane, i, landed);
            if (has_more && engine->verified_count < RDP_MAX_FAN &&
                !is_verified(engine, from->peer))
                engine->verified[engine->verified_count++] = from->peer;
        }
        data = next_in_inbox(data, bytes);
        landed += round_up(bytes, RDP_SCRATCH_ALIGNMENT);
    }
}

static void absorb(rdp_engine *engine, rdp_lane *lane)
{
    rdp_combiner *combiner = &engine->job->combiner;
    const rdp_step *step = lane->step;
    size_t landed = 0;
    for (int i = 0; i < step->receive_count; i++) {
        const rdp_transfer *from = &step->receives[i];
        size_t bytes = bytes_of(engine, from);
        bool in_inbox = (uintptr_t)lane->arrived[i] - (uintptr_t)lane->inbox < RDP_INBOX_BYTES;
        rdp_space space = in_inbox ? RDP_SPACE_HOST : combiner->space;
        char *work = rdp_work_at(engine, lane, from->first);
        if (!step->combines && lane->arrived[i] != work) {
            rdp_move(combiner, work, combiner->space, lane->arrived[i], space, bytes);
        } else if (step->combines && space != combiner->space) {
            rdp_move(combiner, lane->landing + landed, combiner->space, lane->arrived[i], space,
                     bytes);
            lane->arrived[i] = lane->landing + landed;
        }
        landed += round_up(bytes, RDP_SCRATCH_ALIGNMENT);
        if (lane->sinks[i]) {
            free(lane->sinks[i]);
            lane->sinks[i] = NULL;
        }
    }
    if (step->combines && !combiner->damage)
        rdp_value_combine(engine, lane, rdp_work_at(engine, lane, 0));
    lane->in_work = lane->in_work || step->receive_count > 0 || step->combines;
    if (combiner->space == RDP_SPACE_DEVICE)
        rdp_await_device(combiner);
}

/* The messages start after the next step's receives, so that the answers find those waiting. A
 * damaged rank sends no data, but as many messages. */
static void send_all(rdp_engine *engine, rdp_lane *lane)
{
    rdp_combiner *combiner = &engine->job->combiner;
    const rdp_step *step = lane->step;
    char *box = NULL, *next = lane->outbox + RDP_BOX_ALIGNMENT;
    const char *data = NULL;
    size_t enclosed = 0;

    for (const rdp_transfer *to = step->sends; to < step->sends + step->send_count; to++) {
        if (!box || !rdp_same_range(to, to - 1)) {
            size_t bytes = bytes_of(engine, to);
            bool is_long = bytes > RDP_ENCLOSED_BYTES;
            box = next;
            data =
                is_long && mpi_takes_value(engine) ? rdp_value_at(engine, lane, to->first) : NULL;
            next = next_in_box(box, data ? 0 : bytes);
            if (!data)
                rdp_value_copy(engine, lane, to, box, RDP_SPACE_HOST);
            enclosed = is_long || combiner->damage ? 0 : bytes;
            *envelope_of(box) = (rdp_envelope){
                stamp_of(engine, lane, step->send_round) | combiner->damage, is_long ? bytes : 0};
        }
        send(lane, to->peer, envelope_of(box), sizeof(rdp_envelope) + enclosed);
        if (envelope_of(box)->following)
            send(lane, to->peer, data ? data : box,
                 envelope_of(box)->stamp & RDP_DAMAGE ? 0 : envelope_of(box)->following);
    }
}

/* In a reduce by slices the ranks' links carry a segment, and then the root's does. So the second
 * lane starts once the first has dealt its slices out, and from then on they alternate. */
static bool awaits_first_lane(const rdp_engine *engine, const rdp_lane *lane)
{
    enum { DEALING_STEPS = 2 };
    const rdp_lane *first = &engine->lanes[0];
    const rdp_leg *leg = lane->turn->leg;
    return lane->segment_index == 1 && lane->step_index == 1 && leg->goal == RDP_TO_ROOT &&
           leg->algorithm == &rdp_nested_slices && first->segment_index == 0 && first->turn &&
           first->turn->leg == leg && first->step_index <= DEALING_STEPS;
}

static bool advance(rdp_engine *engine, rdp_lane *lane)
{
    if (lane->step_state == BEGINNING) {
        if (awaits_first_lane(engine, lane))
            return false;
        receive_envelopes(engine, lane);
        start_sends(engine, lane);
        lane->step_state = AWAITING_ENVELOPES;
        /* A test may move data for a long time, so the other lanes get to start their messages
         * first. */
        if (engine->plan->lanes > 1 && lane->step->receive_count > 0)
            return false;
    }
    if (lane->step_state == AWAITING_ENVELOPES) {
        if (!test(engine, &lane->receives))
            return false;
        open_envelopes(engine, lane);
        lane->step_state = AWAITING_DATA;
        if (lane->receives.count > 0 && engine->plan->lanes > 1)
            return false;
    }
    if (!test(engine, &lane->receives) || !test(engine, &lane->sends))
        return false;
    absorb(engine, lane);
    send_all(engine, lane);
    return true;
}

static bool flush(rdp_engine *engine, rdp_lane *lane)
{
    return start_sends(engine, lane) && test(engine, &lane->sends);
}

/* An MPI that is given device memory needs that device to be current. */
static bool with_device(rdp_engine *engine, rdp_lane *lane, bool (*work)(rdp_engine *, rdp_lane *))
{
    if (!engine->mpi_takes_device_memory)
        return work(engine, lane);
    const rdp_binding *binding = engine->job->combiner.op->binding;
    int status = binding->backend->enter(binding->index);
    rdp_note(&engine->job->combiner, status);
    bool done = work(engine, lane);
    if (!status)
        binding->backend->leave();
    return done;
}

bool rdp_message_step(rdp_engine *engine, rdp_lane *lane)
{
    return with_device(engine, lane, advance);
}

void rdp_messages_start(rdp_engine *engine, rdp_lane *lane)
{
    with_device(engine, lane, start_sends);
}

bool rdp_messages_sent(rdp_engine *engine, rdp_lane *lane)
{
    return with_device(engine, lane, flush);
}
