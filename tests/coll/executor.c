#include "executor.h"

#include <string.h>

char executor_context[256];

/* A reduction of inputs. `scale` and `sum` are a polynomial hash, which has their order unless the
 * op commutes. Where scale is 0, nothing of use is held. */
typedef struct symbol {
    uint64_t scale, sum, brackets;
} symbol;

typedef struct letter {
    struct letter *next;
    int sender, round;
    bool by_messages;
    size_t first, end;
    symbol data[];
} letter;

enum { AT_LEG, AT_STEP, RECEIVING, SENDING, FLUSHING, DONE };

typedef struct actor {
    const rdp_topology *topology;
    rdp_plan plan;
    rdp_segment segment;
    symbol *value, *result;
    size_t outputs, chunk_first, sent, received;
    int state, stage, leg, step_index;
    int round, last_sent,
        last_received; /* the first is the chunk's, and the others count from it */
    int lane_rounds[RDP_MAX_LANES];
    bool in_work, stage_began_in_work;
    rdp_turn turn;
    rdp_step step;
    letter *mailbox, *arrived[RDP_MAX_FAN];
    int unreceived; /* of its messages: an MPI need not buffer them */
    int peers_read, peers[4 * RDP_MAX_FAN];
} actor;

typedef struct theatre {
    const execution *of;
    actor *actors;
    tally tally;
} theatre;

static void *zeroed(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    REQUIRE(memory);
    return memory;
}

static symbol input(const rdp_shape *shape, int rank, size_t index)
{
    uint64_t hash = rdp_mix(rdp_mix(1, (uint64_t)rank), index);
    return (symbol){shape->commutes ? 1 : rdp_mix(hash, 1) | 1, hash, hash};
}

static symbol combine(symbol left, symbol right)
{
    return (symbol){left.scale * right.scale, left.sum * right.scale + right.sum,
                    rdp_mix(rdp_mix(2, left.brackets), right.brackets)};
}

static bool by_messages(const actor *actor)
{
    return actor->turn.leg->level->by_messages;
}

static int rank_of(const actor *actor, const rdp_transfer *transfer)
{
    const rdp_topology *topology = actor->topology;
    REQUIRE(transfer->peer >= 0 &&
            transfer->peer < (by_messages(actor) ? topology->size : topology->node_size));
    return by_messages(actor) ? transfer->peer : topology->node_ranks[transfer->peer];
}

/* Nodes have different numbers of rounds, so a message's counts from its own stage. */
static int round_of(const actor *actor, int round)
{
    REQUIRE(round >= actor->turn.leg->round && round < actor->plan.stages[actor->stage].rounds);
    REQUIRE(round - actor->turn.leg->round < actor->turn.leg->algorithm->rounds(&actor->turn.pass));
    return by_messages(actor) ? round : actor->round + round;
}

static void check_transfers(const actor *actor, const rdp_transfer *transfers, int count,
                            bool by_member)
{
    REQUIRE(count <= RDP_MAX_FAN);
    for (const rdp_transfer *each = transfers; each < transfers + count; each++) {
        REQUIRE(each->first < each->end && each->end <= actor->turn.pass.count);
        REQUIRE(each->member >= 0 && each->member < actor->turn.pass.size);
        REQUIRE(each->member != actor->turn.pass.member);
        for (const rdp_transfer *other = transfers; other < each; other++) {
            REQUIRE(other->member != each->member);
            if (rdp_same_range(each, other))
                REQUIRE(rdp_same_range(each, each - 1) &&
                        (!by_member || other->member < each->member));
            else
                REQUIRE(other->end <= each->first || each->end <= other->first);
        }
    }
}

static void check_step(actor *actor)
{
    const rdp_step *step = &actor->step;
    check_transfers(actor, step->receives, step->receive_count, true);
    check_transfers(actor, step->sends, step->send_count, false);
    size_t received = 0;
    for (int i = 0; i < step->receive_count; i++)
        received += step->receives[i].end - step->receives[i].first;
    REQUIRE(!by_messages(actor) ||
            received * actor->turn.pass.shape->size <= RDP_NETWORK_SEGMENT_BYTES);
    if (step->receive_count > 0) {
        /* A rank tells the ring when it is done with a round. */
        REQUIRE(step->receive_round >= actor->last_received + !by_messages(actor));
        actor->last_received = step->receive_round;
    }
    if (step->send_count > 0) {
        REQUIRE(step->send_round > actor->last_sent && step->send_round >= actor->last_received);
        actor->last_sent = step->send_round;
    }
    REQUIRE(!step->passes_on || (step->combines && step->send_count > 0));
}

/* Letters from one sender are taken in order, as MPI gives them. */
static letter **find_letter(actor *actor, int sender)
{
    letter **first = NULL;
    for (letter **link = &actor->mailbox; *link; link = &(*link)->next)
        if ((*link)->sender == sender && (*link)->by_messages == by_messages(actor))
            first = link;
    return first;
}

static void count_peer(theatre *theatre, actor *actor, int peer)
{
    for (int i = 0; i < actor->peers_read; i++)
        if (actor->peers[i] == peer)
            return;
    REQUIRE(actor->peers_read < 4 * RDP_MAX_FAN);
    actor->peers[actor->peers_read++] = peer;
    if (actor->peers_read > theatre->tally.most_peers_read)
        theatre->tally.most_peers_read = actor->peers_read;
}

static bool receive(theatre *theatre, actor *actor)
{
    const rdp_step *step = &actor->step;
    for (int i = 0; i < step->receive_count; i++)
        if (!find_letter(actor, rank_of(actor, &step->receives[i])))
            return false;
    for (int i = 0; i < step->receive_count; i++) {
        const rdp_transfer *from = &step->receives[i];
        letter **link = find_letter(actor, rank_of(actor, from)), *letter = *link;
        *link = letter->next;
        REQUIRE(letter->round == round_of(actor, step->receive_round));
        REQUIRE(letter->first == actor->chunk_first + from->first &&
                letter->end == actor->chunk_first + from->end);
        theatre->actors[letter->sender].unreceived -= letter->by_messages;
        count_peer(theatre, actor, letter->sender);
        actor->arrived[i] = letter;
    }
    return true;
}

/* From the right, with the actor's own value in its place among receives [first, end). */
static symbol fold(const actor *actor, int first, int end, size_t index, symbol own)
{
    symbol operands[RDP_MAX_FAN + 1];
    int count = 0, below = 0;
    for (int i = first; i < end; i++)
        below += actor->step.receives[i].member < actor->turn.pass.member;
    operands[below] = own;
    for (; count < end - first; count++)
        operands[count + (count >= below)] = actor->arrived[first + count]->data[index];
    symbol result = operands[count];
    while (count-- > 0)
        result = combine(operands[count], result);
    return result;
}

/* As in the engine, the first step that receives leaves the rest of the input behind. */
static void absorb(actor *actor)
{
    const rdp_step *step = &actor->step;
    size_t count = actor->turn.pass.count;
    if (step->receive_count == 0 && !step->combines)
        return;
    symbol *value = actor->value + actor->chunk_first, *next = zeroed(count, sizeof *next);
    if (actor->in_work)
        memcpy(next, value, count * sizeof *next);
    for (int first = 0, end = 0; first < step->receive_count; first = end) {
        const rdp_transfer *part = &step->receives[first];
        while (end < step->receive_count && rdp_same_range(&step->receives[end], part))
            end++;
        REQUIRE(step->combines || end == first + 1);
        for (size_t i = part->first; i < part->end; i++)
            next[i] = step->combines ? fold(actor, first, end, i - part->first, value[i])
                                     : actor->arrived[first]->data[i - part->first];
    }
    for (int i = 0; i < step->receive_count; i++)
        free(actor->arrived[i]);
    memcpy(value, next, count * sizeof *next);
    free(next);
    actor->in_work = true;
}

static void send(theatre *theatre, actor *actor)
{
    const rdp_step *step = &actor->step;
    int rank = actor->topology->rank;
    symbol *value = actor->value + actor->chunk_first;
    for (const rdp_transfer *to = step->sends; to < step->sends + step->send_count; to++) {
        int receiver = rank_of(actor, to);
        size_t count = to->end - to->first;
        letter *sent = zeroed(1, sizeof *sent + count * sizeof(symbol));
        *sent = (letter){theatre->actors[receiver].mailbox, rank,
                         round_of(actor, step->send_round), by_messages(actor),
                         actor->chunk_first + to->first,    actor->chunk_first + to->end};
        memcpy(sent->data, value + to->first, count * sizeof(symbol));
        theatre->actors[receiver].mailbox = sent;
        actor->unreceived += by_messages(actor);
        theatre->tally.messages += by_messages(actor);
        actor->sent += by_messages(actor) ? count : 0;
        theatre->actors[receiver].received += by_messages(actor) ? count : 0;
        if (theatre->of->sides && theatre->of->sides[rank] != theatre->of->sides[receiver])
            theatre->tally.carried += count;
    }
    if (step->passes_on)
        memset(value, 0, actor->turn.pass.count * sizeof *value);
}

static void begin_chunk(actor *actor)
{
    bool is_over = actor->stage == actor->plan.stage_count || actor->segment.count == 0;
    actor->state = is_over ? DONE : AT_LEG;
    actor->leg = is_over ? 0 : actor->plan.stages[actor->stage].first_leg;
    actor->in_work = actor->stage_began_in_work;
    actor->last_sent = actor->last_received = -1;
    actor->peers_read = 0;
}

static void begin_leg(const execution *of, actor *actor)
{
    const rdp_plan_stage *stage = &actor->plan.stages[actor->stage];
    size_t count = rdp_min(stage->chunk, actor->segment.count - actor->chunk_first);
    while (actor->leg < stage->end_leg) {
        if (rdp_turn_begin(&actor->turn, &actor->plan, &of->shape, actor->topology, &actor->segment,
                           actor->leg++, count)) {
            REQUIRE(count * of->shape.size <=
                    (by_messages(actor) ? RDP_NETWORK_SEGMENT_BYTES
                                        : of->capacities[actor->topology->rank].slot_bytes));
            REQUIRE(by_messages(actor) || rdp_scans(of->shape.collective) ||
                    actor->turn.leg->algorithm->rounds(&actor->turn.pass) <= 2);
            actor->step_index = 0;
            actor->state = AT_STEP;
            return;
        }
    }
    actor->round += stage->rounds;
    actor->chunk_first += stage->chunk;
    if (actor->chunk_first >= actor->segment.count) {
        actor->stage++;
        actor->chunk_first = 0;
        actor->stage_began_in_work = actor->in_work;
    }
    begin_chunk(actor);
}

/* False if the actor has to wait, or is done. */
static bool act(theatre *theatre, actor *actor)
{
    if (actor->state == AT_LEG) {
        begin_leg(theatre->of, actor);
    } else if (actor->state == AT_STEP) {
        bool has_step = rdp_turn_step(&actor->turn, actor->step_index++, &actor->step);
        if (has_step)
            check_step(actor);
        else
            REQUIRE(!rdp_turn_step(&actor->turn, actor->step_index, &actor->step));
        actor->state = has_step ? RECEIVING : FLUSHING;
    } else if (actor->state == RECEIVING && receive(theatre, actor)) {
        absorb(actor);
        actor->state = SENDING;
    } else if (actor->state == SENDING && actor->unreceived == 0) {
        send(theatre, actor);
        actor->state = AT_STEP;
    } else if (actor->state == FLUSHING && actor->unreceived == 0) {
        actor->state = AT_LEG;
    } else {
        return false;
    }
    return true;
}

static void run_segment(theatre *theatre, size_t index)
{
    const execution *of = theatre->of;
    actor *actors = theatre->actors, *end = actors + of->ranks;
    for (actor *actor = actors; actor < end; actor++) {
        actor->segment = rdp_segment_at(&actor->plan, &of->shape, actor->topology, index);
        REQUIRE(actor->segment.count <= actor->plan.longest);
        for (size_t i = 0; i < actor->segment.count; i++)
            actor->value[i] = input(&of->shape, actor->topology->rank,
                                    rdp_input_index(&actor->plan, &of->shape, &actor->segment, i));
        actor->stage = 0;
        actor->round = actor->lane_rounds[index % (size_t)actor->plan.lanes];
        actor->stage_began_in_work = false;
        begin_chunk(actor);
    }
    for (bool moved = true; moved;) {
        moved = false;
        for (int i = 0; i < 2 * of->ranks; i++)
            while (act(theatre, i < of->ranks ? actors + i : end - 1 - (i - of->ranks)))
                moved = true;
    }
    for (actor *actor = actors; actor < end; actor++) {
        const rdp_segment *segment = &actor->segment;
        REQUIRE(actor->state == DONE && !actor->mailbox);
        actor->lane_rounds[index % (size_t)actor->plan.lanes] = actor->round;
        for (size_t i = segment->kept_first, out = segment->out_first; i < segment->kept_end;
             i++, out++) {
            REQUIRE(i < segment->count && out < actor->outputs && !actor->result[out].scale);
            actor->result[out] = actor->value[i];
        }
    }
}

static void check_results(const execution *of, const actor *actors)
{
    const rdp_shape *shape = &of->shape;
    for (size_t index = 0, owner = 0; index < rdp_input_count(shape, of->ranks); index++) {
        symbol serial = {1, 0, 0};
        for (int rank = 0; rank < of->ranks; rank++) {
            symbol before = serial;
            serial = combine(serial, input(shape, rank, index));
            symbol expected = shape->collective == RDP_SCAN ? serial : before;
            if (rdp_scans(shape->collective) && actors[rank].outputs > 0)
                REQUIRE(actors[rank].result[index].sum == expected.sum &&
                        actors[rank].result[index].scale == expected.scale);
        }
        if (rdp_scans(shape->collective))
            continue;
        bool scatters = rdp_scatters(shape->collective);
        while (scatters && rdp_block_start(shape, (int)owner + 1) <= index)
            owner++;
        REQUIRE(actors[scatters ? owner : (size_t)shape->root].result);
        symbol got = scatters ? actors[owner].result[index - rdp_block_start(shape, (int)owner)]
                              : actors[shape->root].result[index];
        REQUIRE(got.sum == serial.sum && got.scale == serial.scale);
        for (int rank = 0; rank < of->ranks && shape->collective == RDP_ALLREDUCE; rank++)
            REQUIRE(memcmp(&actors[rank].result[index], &got, sizeof got) == 0);
    }
}

static size_t outputs_of(const rdp_shape *shape, int rank)
{
    if (rdp_scatters(shape->collective))
        return rdp_block_count(shape, rank);
    bool has_none = shape->collective == RDP_REDUCE ? rank != shape->root
                                                    : shape->collective == RDP_EXSCAN && rank == 0;
    return has_none ? 0 : shape->count;
}

tally execute(const execution *of)
{
    actor *actors = zeroed((size_t)of->ranks, sizeof *actors);
    theatre theatre = {of, actors, {0}};
    for (int rank = 0; rank < of->ranks; rank++) {
        actor *actor = &actors[rank];
        const rdp_plan *plan = &actor->plan;
        const rdp_capacity *capacity = &of->capacities[rank];
        actor->topology = &of->topologies[rank];
        rdp_plan_make(&actor->plan, &of->shape, actor->topology, capacity, &of->tuning);
        REQUIRE(plan->segment_count == actors->plan.segment_count &&
                plan->lanes == actors->plan.lanes);
        REQUIRE(plan->lanes >= 1 &&
                plan->lanes <= (plan->by_messages ? RDP_NETWORK_LANES : capacity->lanes));
        /* A lane's buffer is as large as these. */
        REQUIRE(plan->longest * of->shape.size <=
                (plan->by_messages ? RDP_NETWORK_SEGMENT_BYTES : capacity->slot_bytes));
        actor->outputs = outputs_of(&of->shape, rank);
        actor->value = zeroed(plan->longest, sizeof(symbol));
        actor->result = zeroed(actor->outputs, sizeof(symbol));
    }
    for (size_t index = 0; index < actors->plan.segment_count; index++)
        run_segment(&theatre, index);
    check_results(of, actors);
    for (int rank = 0; rank < of->ranks; rank++) {
        theatre.tally.most_sent = rdp_max(theatre.tally.most_sent, actors[rank].sent);
        theatre.tally.most_received = rdp_max(theatre.tally.most_received, actors[rank].received);
        free(actors[rank].value);
        free(actors[rank].result);
    }
    free(actors);
    return theatre.tally;
}
