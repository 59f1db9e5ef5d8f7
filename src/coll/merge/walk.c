#include "coll/merge/walk.h"
#include "coll/merge/survey.h"

/* Longer buffers are freed as soon as a value that is not cut is done with them. */
enum { KEPT_BYTES = 64 << 10 };

struct walker {
    rdp_merger *merger;
    const rdp_carrier *carrier;
    const rdp_step *step;
    int member;
};

struct operand {
    rdp_bytes run;
    uint64_t long_bytes;
};

static void swap(redop_output **a, redop_output **b)
{
    redop_output *was = *a;
    *a = *b;
    *b = was;
}

static size_t offset_of(const rdp_merger *merger, size_t range)
{
    if (range <= merger->first)
        return 0;
    return range >= merger->end || !merger->splitters
               ? merger->value.size
               : rdp_bytes_below(&merger->op->keys, merger->value, merger->splitters[range]);
}

/* The value's ranges [first, end). */
static rdp_bytes cut(const rdp_merger *merger, size_t first, size_t end)
{
    if (rdp_merge_damage(merger) || merger->value.size == 0 || first >= end)
        return (rdp_bytes){NULL, 0};
    size_t from = offset_of(merger, first);
    return (rdp_bytes){merger->value.bytes + from, rdp_max(offset_of(merger, end), from) - from};
}

static struct operand open_arrival(const struct walker *walker, int index)
{
    rdp_merger *merger = walker->merger;
    rdp_bytes run = walker->carrier->open(merger, walker->step, index);
    return (struct operand){run, merger->arrived_long_bytes};
}

static void fetch(const struct walker *walker, int index, size_t size, redop_output *out)
{
    walker->carrier->fetch(walker->merger, walker->step->receives[index].peer, size,
                           rdp_merge_extend(walker->merger, out, size));
}

static struct operand receive_operand(const struct walker *walker, int index, redop_output *room)
{
    struct operand operand = open_arrival(walker, index);
    if (!operand.run.bytes) {
        room->size = 0;
        fetch(walker, index, operand.run.size, room);
        operand.run = rdp_output_bytes(room);
    }
    return operand;
}

/* The outcome is in merger->partial. */
static struct operand merge_pair(rdp_merger *merger, struct operand left, struct operand right)
{
    uint64_t long_bytes = left.long_bytes + right.long_bytes;
    if (rdp_merge_damage(merger))
        return (struct operand){{NULL, 0}, long_bytes};
    if (long_bytes)
        rdp_survey_merge(merger, left.run, left.long_bytes, right.run, right.long_bytes,
                         merger->merged);
    else
        rdp_merge_note(merger, rdp_op_merge(merger->op, left.run, right.run, merger->merged));
    swap(&merger->partial, &merger->merged);
    return (struct operand){rdp_output_bytes(merger->partial), long_bytes};
}

/* Merges receives [first, end), which have one range, and this member's part of it, in order. */
static void fold(const struct walker *walker, int first, int end)
{
    rdp_merger *merger = walker->merger;
    const rdp_transfer *receives = walker->step->receives;
    struct operand own = {cut(merger, receives[first].first, receives[first].end),
                          merger->header.long_bytes};
    bool has_own = walker->member < receives[first].member;
    struct operand sum = has_own ? own : receive_operand(walker, first++, merger->partial);
    while (first < end || !has_own) {
        bool is_own = !has_own && (first == end || walker->member < receives[first].member);
        sum = merge_pair(merger, sum,
                         is_own ? own : receive_operand(walker, first++, merger->fetched));
        has_own = has_own || is_own;
    }
    merger->header.long_bytes = sum.long_bytes;
}

static void combine(const struct walker *walker)
{
    rdp_merger *merger = walker->merger;
    const rdp_step *step = walker->step;
    for (int first = 0, end; first < step->receive_count; first = end) {
        for (end = first + 1; end < step->receive_count &&
                              rdp_same_range(&step->receives[first], &step->receives[end]);)
            end++;
        fold(walker, first, end);
        if (first == 0)
            swap(&merger->next, &merger->partial);
        else
            rdp_merge_append(merger, merger->next, rdp_output_bytes(merger->partial));
    }
    merger->first = step->receives[0].first;
    merger->end = step->receives[step->receive_count - 1].end;
}

/* Puts what arrives, and the rest of the value, side by side at the end of `out`. */
static void gather(const struct walker *walker, redop_output *out)
{
    rdp_merger *merger = walker->merger;
    const rdp_step *step = walker->step;
    size_t first = merger->first, done = 0;
    for (int taken = 0; taken < step->receive_count; taken++) {
        int index = -1;
        for (int i = 0; i < step->receive_count; i++)
            if (step->receives[i].first >= done &&
                (index < 0 || step->receives[i].first < step->receives[index].first))
                index = i;
        const rdp_transfer *from = &step->receives[index];
        first = rdp_min(first, from->first);
        rdp_merge_append(merger, out, cut(merger, done, from->first));
        struct operand part = open_arrival(walker, index);
        if (part.run.bytes)
            rdp_merge_append(merger, out, part.run);
        else
            fetch(walker, index, part.run.size, out);
        merger->header.long_bytes = part.long_bytes;
        done = from->end;
    }
    rdp_merge_append(merger, out, cut(merger, done, merger->end));
    merger->first = first;
    merger->end = rdp_max(merger->end, done);
}

static void free_if_long(redop_output *buffer)
{
    if (buffer->capacity > KEPT_BYTES)
        rdp_output_free(buffer);
}

static void receive(const struct walker *walker, bool is_result)
{
    rdp_merger *merger = walker->merger;
    size_t start = merger->result->size;
    merger->next->size = 0;
    if (walker->step->combines)
        combine(walker);
    else
        gather(walker, is_result ? merger->result : merger->next);
    walker->carrier->close(merger, walker->step);
    if (is_result && merger->result->size > start) {
        merger->value = (rdp_bytes){merger->result->bytes + start, merger->result->size - start};
        return;
    }
    swap(&merger->own, &merger->next);
    merger->value = rdp_output_bytes(merger->own);
    if (merger->splitters)
        return;
    free_if_long(merger->next);
    free_if_long(merger->partial);
    free_if_long(merger->merged);
    free_if_long(merger->fetched);
}

static void send(const struct walker *walker)
{
    const rdp_step *step = walker->step;
    rdp_bytes runs[RDP_MAX_FAN];
    for (int i = 0; i < step->send_count; i++)
        runs[i] = i > 0 && rdp_same_range(&step->sends[i], &step->sends[i - 1])
                      ? runs[i - 1]
                      : cut(walker->merger, step->sends[i].first, step->sends[i].end);
    walker->carrier->send(walker->merger, step, runs);
}

/* Whether a step that gathers leaves this rank with its result. */
static bool completes(const rdp_plan *plan, const rdp_turn *turn, int index)
{
    rdp_step later;
    bool is_last_leg = turn->leg == &plan->legs[plan->leg_count - 1];
    return (turn->pass.goal != RDP_TO_ROOT ||
            (is_last_leg && turn->pass.member == turn->pass.root)) &&
           !rdp_turn_step(turn, index + 1, &later);
}

static void take_step(rdp_merger *merger, const struct rdp_walked_step *walked, bool receives,
                      bool is_result)
{
    struct walker walker = {merger, walked->by_messages ? &rdp_by_messages : &rdp_by_ring,
                            &walked->step, walked->member};
    if (receives && walked->step.receive_count > 0)
        receive(&walker, is_result);
    if (walked->step.send_count > 0)
        send(&walker);
}

static void end_walk(rdp_merger *merger, uint32_t rounds)
{
    if (merger->stream_count > 0)
        rdp_merge_flush_messages(merger);
    merger->round += rounds;
    merger->walks++;
}

/* `known`, unless it is NULL, gets the count of the steps, and as many as it has room for. */
static void walk(rdp_merger *merger, const rdp_plan *plan, size_t ranges, int root,
                 rdp_known_walk *known)
{
    const rdp_topology *topology = &merger->engine->team->topology;
    rdp_segment segment = {.count = ranges, .root = root};
    merger->first = 0;
    merger->end = ranges;
    for (int leg = 0; leg < plan->leg_count; leg++) {
        rdp_turn turn;
        if (!rdp_turn_begin(&turn, plan, &merger->job.shape, topology, &segment, leg, ranges))
            continue;
        struct rdp_walked_step walked;
        const rdp_step *step = &walked.step;
        walked.by_messages = turn.leg->level->by_messages;
        walked.member = turn.pass.member;
        for (int index = 0; rdp_turn_step(&turn, index, &walked.step); index++) {
            if (known && known->step_count++ < RDP_KNOWN_STEPS)
                known->steps[known->step_count - 1] = walked;
            take_step(merger, &walked, true,
                      merger->splitters && step->receive_count > 0 && !step->combines &&
                          completes(plan, &turn, index));
        }
    }
    end_walk(merger, (uint32_t)plan->stages[0].rounds);
}

void rdp_merge_plan(const rdp_merger *merger, rdp_merge_way way, int root, rdp_plan *plan)
{
    const rdp_topology *topology = &merger->engine->team->topology;
    rdp_merge_plan_make(plan, way, root == RDP_EVERYONE,
                        merger->op->commutes ? &topology->any_order : &topology->in_order);
}

void rdp_merge_walk_ranges(rdp_merger *merger, const rdp_plan *plan, size_t ranges, int root)
{
    walk(merger, plan, ranges, root, NULL);
}

void rdp_merge_walk_whole(rdp_merger *merger, int root, int half_steps)
{
    rdp_known_walk *known = &merger->engine->walk;
    uint64_t serial = merger->engine->team->serial;
    if (known->signature == merger->job.signature && known->team_serial == serial) {
        merger->first = 0;
        merger->end = 1;
        for (int i = half_steps / 2; i < known->step_count; i++)
            take_step(merger, &known->steps[i], 2 * i >= half_steps, false);
        end_walk(merger, known->rounds);
        return;
    }
    rdp_plan plan;
    bool side_by_side = root == RDP_EVERYONE && merger->op->is_pure;
    rdp_merge_plan(merger, side_by_side ? RDP_MERGE_SIDE_BY_SIDE : RDP_MERGE_ONCE, root, &plan);
    known->step_count = 0;
    walk(merger, &plan, 1, root, known);
    known->rounds = (uint32_t)plan.stages[0].rounds;
    known->signature = merger->job.signature;
    known->team_serial = known->step_count <= RDP_KNOWN_STEPS ? serial : serial - 1;
}
