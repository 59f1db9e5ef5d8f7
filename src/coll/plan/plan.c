#include "coll/plan/plan.h"

/* Longer vectors change no choice, and must not overflow the model's sums. */
#define MAX_WEIGHED_BYTES ((size_t)1 << 32)

/* Groups of one level may run different algorithms, so each is given room for any. */
enum { ROUNDS_OF_A_LEVEL = 2, CACHE_LINE = 64 };

enum { EVEN_SEGMENT_BYTES = 1 << 20 };

struct planner {
    rdp_plan *plan;
    const rdp_shape *shape;
    const rdp_levels *levels;
    const rdp_capacity *capacity;
    const rdp_preferences *tuning;
    int node_levels;
    size_t least_chunk_bytes;
};

/* The first chunk is pure delay and each chunk costs a flag. Four chunks measured best. */
static size_t pipeline_chunk(const struct planner *planner, size_t count)
{
    size_t size = planner->shape->size, bytes = planner->least_chunk_bytes;
    size_t wanted = planner->tuning->chunk_bytes;
    bytes = rdp_max(bytes, wanted);
    while (!wanted && bytes < planner->capacity->slot_bytes && 4 * bytes < count * size)
        bytes *= 2;
    return rdp_max(rdp_min(bytes, planner->capacity->slot_bytes) / size, 1);
}

/* The elements that each member gets of a chunk that is sliced; 0 if a slot has no room for that.
 */
static size_t slice_length(const struct planner *planner, size_t count, int members)
{
    size_t room = planner->capacity->slot_bytes / (size_t)members / planner->shape->size;
    if (room >= planner->plan->grain)
        room -= room % planner->plan->grain;
    return rdp_min(pipeline_chunk(planner, count), room);
}

static rdp_pass pass_of(const rdp_leg *leg)
{
    return (rdp_pass){.goal = leg->goal,
                      .size = leg->level->size,
                      .member = leg->level->member,
                      .radix = leg->radix,
                      .fan = leg->level->by_messages ? leg->radix - 1 : RDP_MAX_FAN};
}

static rdp_plan_stage *add_stage(rdp_plan *plan, size_t chunk)
{
    rdp_plan_stage *stage = &plan->stages[plan->stage_count++];
    *stage = (rdp_plan_stage){plan->leg_count, plan->leg_count, chunk, 0};
    return stage;
}

/* count is how many elements follow each other down this leg, in chunks of the stage's length. */
static const rdp_leg *add_leg(const struct planner *planner, rdp_plan_stage *stage, int level_index,
                              rdp_goal goal, size_t count)
{
    rdp_plan *plan = planner->plan;
    const rdp_level *level = &planner->levels->each[level_index];
    size_t size = planner->shape->size;
    count = rdp_min(count, rdp_max(MAX_WEIGHED_BYTES / size, 1));
    rdp_demand demand = {goal,
                         level->by_messages,
                         level->size,
                         count * size,
                         rdp_divide_up(count, stage->chunk),
                         0,
                         rdp_min(count, stage->chunk),
                         size};
    rdp_choice choice = rdp_choose(planner->tuning, &demand);
    rdp_leg *leg = &plan->legs[plan->leg_count];
    *leg = (rdp_leg){level, choice.algorithm, choice.radix, goal, stage->rounds};
    rdp_pass pass = pass_of(leg);
    bool alone = level->by_messages || planner->node_levels == 1;
    stage->rounds += alone && level->size > 1 ? leg->algorithm->rounds(&pass) : ROUNDS_OF_A_LEVEL;
    stage->end_leg = ++plan->leg_count;
    *(level->by_messages ? &plan->by_messages : &plan->by_ring) = true;
    return leg;
}

static void add_legs_up(const struct planner *planner, rdp_plan_stage *stage, int levels,
                        size_t count)
{
    for (int i = 0; i < levels; i++)
        add_leg(planner, stage, i, RDP_TO_ROOT, count);
}

static void add_legs_down(const struct planner *planner, rdp_plan_stage *stage, int levels,
                          size_t count)
{
    for (int i = levels - 1; i >= 0; i--)
        add_leg(planner, stage, i, RDP_FROM_ROOT, count);
}

/* Here a segment is one chunk. */
static void plan_node(struct planner *planner, rdp_goal goal, size_t count)
{
    rdp_plan *plan = planner->plan;
    int top = planner->node_levels - 1;
    /* A scan does more for each chunk, so its shortest ones measured too dear. */
    if (rdp_scans(planner->shape->collective))
        planner->least_chunk_bytes *= 2;
    rdp_plan_stage *stage = add_stage(plan, pipeline_chunk(planner, count));
    add_legs_up(planner, stage, top, count);
    const rdp_leg *leg = add_leg(planner, stage, top, goal, count);
    if (goal == RDP_TO_ALL)
        add_legs_down(planner, stage, top, count);
    /* Where all post at once and then all combine, nobody waits for a first chunk. */
    if (top == 0 && !planner->tuning->chunk_bytes &&
        (leg->algorithm == &rdp_exchange || goal == RDP_TO_OWNERS))
        planner->least_chunk_bytes = planner->capacity->slot_bytes;
    plan->length = stage->chunk = pipeline_chunk(planner, count);
    size_t members = (size_t)leg->level->size;
    if (top == 0 && leg->algorithm->slices) {
        size_t slice = rdp_min(slice_length(planner, count, leg->level->size), count);
        stage->chunk = rdp_max(slice * members, goal == RDP_TO_OWNERS ? 0 : stage->chunk);
        plan->length = goal == RDP_TO_OWNERS ? slice : stage->chunk;
    }
    /* An odd number of rounds takes each post through all of a lane's slots. */
    stage->rounds |= top > 0;
    plan->lanes = planner->capacity->lanes;
}

static size_t network_length(const struct planner *planner)
{
    const rdp_shape *shape = planner->shape;
    size_t wanted = rdp_min(planner->tuning->segment_bytes, RDP_NETWORK_SEGMENT_BYTES);
    if (wanted)
        return rdp_max(wanted / shape->size, 1);
    size_t bytes = RDP_NETWORK_SEGMENT_BYTES / (shape->collective == RDP_ALLREDUCE ? 1 : 2);
    return bytes / shape->size;
}

/* Equal segments, as many for each lane. They leave room for slices that do not come out even. */
static size_t even_length(const struct planner *planner, size_t count)
{
    size_t most =
        rdp_max(rdp_min(network_length(planner), EVEN_SEGMENT_BYTES / planner->shape->size), 1);
    if (count <= most)
        return most;
    return rdp_divide_up(count, rdp_divide_up(count, most * RDP_NETWORK_LANES) * RDP_NETWORK_LANES);
}

static void plan_cluster(const struct planner *planner, rdp_goal goal, size_t count)
{
    rdp_plan *plan = planner->plan;
    bool is_pair = planner->levels->each[planner->node_levels].size == 2;
    plan->length = is_pair ? network_length(planner) : even_length(planner, count);
    size_t longest = rdp_min(plan->length, count);
    if (planner->node_levels > 0)
        add_legs_up(planner, add_stage(plan, pipeline_chunk(planner, longest)),
                    planner->node_levels, longest);
    add_leg(planner, add_stage(plan, plan->length), planner->node_levels, goal, count);
    if (planner->node_levels > 0 && goal == RDP_TO_ALL)
        add_legs_down(planner, add_stage(plan, pipeline_chunk(planner, longest)),
                      planner->node_levels, longest);
    plan->lanes = RDP_NETWORK_LANES;
}

/* Long blocks are reduced to their owners. Short ones share a segment, which goes to all. */
static rdp_cut cut_of(const struct planner *planner, int ranks)
{
    const rdp_shape *shape = planner->shape;
    if (!rdp_scatters(shape->collective) || planner->levels->count == 0)
        return RDP_CUT_ALONG;
    bool on_node = planner->node_levels == planner->levels->count;
    if (on_node && planner->node_levels == 1 && slice_length(planner, shape->count, ranks) > 0)
        return RDP_CUT_ACROSS;
    size_t length = on_node ? planner->capacity->slot_bytes / shape->size : network_length(planner);
    return rdp_input_count(shape, ranks) / (size_t)ranks >= length / 4 ? RDP_CUT_BY_BLOCK
                                                                       : RDP_CUT_ALONG;
}

static rdp_goal goal_of(rdp_collective collective, rdp_cut cut)
{
    if (rdp_scans(collective))
        return collective == RDP_SCAN ? RDP_PREFIX : RDP_EXCLUSIVE_PREFIX;
    if (cut == RDP_CUT_ACROSS)
        return RDP_TO_OWNERS;
    return collective == RDP_REDUCE || cut == RDP_CUT_BY_BLOCK ? RDP_TO_ROOT : RDP_TO_ALL;
}

void rdp_plan_make(rdp_plan *plan, const rdp_shape *shape, const rdp_topology *topology,
                   const rdp_capacity *capacity, const rdp_tuning *tuning)
{
    const rdp_levels *levels = rdp_scans(shape->collective) ? &topology->flat
                               : shape->commutes            ? &topology->any_order
                                                            : &topology->in_order;
    bool by_messages = levels->count > 0 && levels->each[levels->count - 1].by_messages;
    plan->preferred = rdp_prefer(tuning, shape, topology);
    struct planner planner = {plan,
                              shape,
                              levels,
                              capacity,
                              &plan->preferred,
                              levels->count - by_messages,
                              capacity->least_bytes};
    plan->stage_count = plan->leg_count = 0;
    plan->by_ring = plan->by_messages = false;
    plan->grain = CACHE_LINE / rdp_min(shape->size & -shape->size, CACHE_LINE);
    plan->cut = cut_of(&planner, topology->size);
    size_t count =
        plan->cut == RDP_CUT_ALONG ? rdp_input_count(shape, topology->size) : shape->count;
    /* A vector of few elements is better shared out unaligned than left to one rank. */
    if (count < plan->grain * (size_t)topology->node_size)
        plan->grain = 1;

    if (by_messages) {
        plan_cluster(&planner, goal_of(shape->collective, plan->cut), count);
    } else if (levels->count > 0) {
        plan_node(&planner, goal_of(shape->collective, plan->cut), count);
    } else {
        plan->length = capacity->slot_bytes / shape->size;
        plan->lanes = 1;
    }
    size_t ranks = (size_t)topology->size;
    plan->longest =
        plan->cut == RDP_CUT_ACROSS ? plan->length * ranks : rdp_min(plan->length, count);
    plan->segment_count =
        rdp_divide_up(count, plan->length) * (plan->cut == RDP_CUT_BY_BLOCK ? ranks : 1);
    plan->lanes = (int)rdp_min((size_t)plan->lanes, plan->segment_count);
}

/* How much of a rank's block is in the piece that starts at `offset`. */
static size_t piece_of(const rdp_plan *plan, const rdp_shape *shape, int rank, size_t offset)
{
    size_t block = rdp_block_count(shape, rank);
    return rdp_min(plan->length, block - rdp_min(block, offset));
}

static rdp_segment cut_segment(const rdp_plan *plan, const rdp_shape *shape,
                               const rdp_topology *topology, size_t index)
{
    int rank = topology->rank;
    size_t first = index * plan->length;
    if (plan->cut == RDP_CUT_ACROSS) {
        size_t own = (size_t)rank * plan->length;
        return (rdp_segment){first, plan->longest, RDP_EVERYONE,
                             false, own,           own + piece_of(plan, shape, rank, first),
                             first};
    }
    if (plan->cut == RDP_CUT_BY_BLOCK) {
        int owner = (int)(index % (size_t)topology->size);
        size_t offset = index / (size_t)topology->size * plan->length;
        size_t count = piece_of(plan, shape, owner, offset);
        return (rdp_segment){rdp_block_start(shape, owner) + offset,
                             count,
                             owner,
                             false,
                             0,
                             owner == rank ? count : 0,
                             offset};
    }
    size_t count = rdp_min(plan->length, rdp_input_count(shape, topology->size) - first);
    if (!rdp_scatters(shape->collective)) {
        bool reduces = shape->collective == RDP_REDUCE;
        bool keeps = reduces ? rank == shape->root : rank > 0 || shape->collective != RDP_EXSCAN;
        return (rdp_segment){
            first, count, reduces ? shape->root : RDP_EVERYONE, false, 0, keeps ? count : 0, first};
    }
    size_t start = rdp_block_start(shape, rank), from = rdp_max(start, first);
    size_t to = rdp_min(rdp_block_start(shape, rank + 1), first + count);
    if (from >= to)
        return (rdp_segment){first, count, RDP_EVERYONE, false, 0, 0, 0};
    return (rdp_segment){first, count, RDP_EVERYONE, false, from - first, to - first, from - start};
}

/* Each lane has a leader of its own on a node. The last rank is most often on another socket. */
rdp_segment rdp_segment_at(const rdp_plan *plan, const rdp_shape *shape,
                           const rdp_topology *topology, size_t index)
{
    rdp_segment segment = cut_segment(plan, shape, topology, index);
    segment.led_by_last = plan->by_messages && index % RDP_NETWORK_LANES == 1;
    return segment;
}

/* -1 for a rank of another node. */
static int place_of(const rdp_topology *topology, int rank)
{
    if (topology->node_size == topology->size)
        return rank;
    int low = 0, high = topology->node_size - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (topology->node_ranks[middle] < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return topology->node_ranks[low] == rank ? low : -1;
}

/* The place that a segment's reduction on this node goes to, or -1 for the first. */
static int leading_place(const rdp_plan *plan, const rdp_topology *topology,
                         const rdp_segment *segment)
{
    int leader = segment->root;
    if (segment->led_by_last) {
        const rdp_level *nodes = plan->legs[plan->stages[0].end_leg].level;
        if (leader < 0 || rdp_member_of(nodes, leader) != nodes->member)
            leader = rdp_tail_of(nodes, nodes->member);
    }
    return leader >= 0 ? place_of(topology, leader) : -1;
}

static int peer_of(const rdp_turn *turn, int member)
{
    if (member == turn->pass.root)
        return turn->root_peer;
    return (turn->by_tails ? rdp_tail_of : rdp_head_of)(turn->leg->level, member);
}

/* A root or leader acts for every group that it is in, and elsewhere a group's first rank does. */
bool rdp_turn_begin(rdp_turn *turn, const rdp_plan *plan, const rdp_shape *shape,
                    const rdp_topology *topology, const rdp_segment *segment, int leg, size_t count)
{
    turn->leg = &plan->legs[leg];
    const rdp_level *level = turn->leg->level;
    int peer = level->by_messages ? segment->root : leading_place(plan, topology, segment);
    int root = peer >= 0 ? rdp_member_of(level, peer) : -1;
    turn->by_tails = level->by_messages && segment->led_by_last;
    turn->root_peer = root >= 0 ? peer : (turn->by_tails ? rdp_tail_of : rdp_head_of)(level, 0);
    turn->pass = pass_of(turn->leg);
    turn->pass.root = root >= 0 ? root : 0;
    turn->pass.count = count;
    turn->pass.grain = plan->grain;
    turn->pass.shape = shape;
    turn->pass.offset = segment->first;
    int acting = peer_of(turn, level->member);
    return level->size > 1 && acting == (level->by_messages ? topology->rank : topology->place);
}

static void name_peers(const rdp_turn *turn, rdp_transfer *transfers, int count)
{
    for (rdp_transfer *each = transfers; each < transfers + count; each++)
        each->peer = peer_of(turn, each->member);
}

bool rdp_turn_step(const rdp_turn *turn, int index, rdp_step *step)
{
    if (!turn->leg->algorithm->step(&turn->pass, index, step))
        return false;
    step->receive_round += turn->leg->round;
    step->send_round += turn->leg->round;
    name_peers(turn, step->receives, step->receive_count);
    name_peers(turn, step->sends, step->send_count);
    return true;
}
