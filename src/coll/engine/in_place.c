#include "coll/engine/in_place.h"
#include "coll/engine/flags.h"
#include "coll/engine/fold.h"

/* A block's result is still in the first-level cache when it is copied to the other ranks. Threads
 * want far more. */
enum { BLOCK_BYTES = 8192, THREADED_BLOCK_BYTES = 4 << 20, COMBINING_STEP = 1 };

/* The pieces that a rank pulls from all its peers fit the lanes' buffers. */
enum { PULLED_BYTES = 256 << 10, ALL_PULLED_BYTES = 512 << 10, MOST_PULLING_RANKS = 9 };

/* Where the trials may choose either way, both must give the same bits. */
static bool would_pull(rdp_engine *engine, size_t bytes)
{
    rdp_pulling pulling = engine->plan->preferred.pulling;
    if (engine->job->shape.collective != RDP_ALLREDUCE || engine->team->pulls == RDP_NO ||
        engine->ring->size > MOST_PULLING_RANKS)
        return false;
    if (pulling)
        return pulling == RDP_PULL_ALWAYS;
    const rdp_algorithm *algorithm = engine->plan->legs[0].algorithm;
    return bytes >= RDP_LEAST_PULLED_BYTES &&
           (algorithm == &rdp_exchange || algorithm == &rdp_slices) &&
           (engine->ring->place > 0 || rdp_pull_trials_begin(&engine->pull_trials, bytes));
}

static bool would_map(const rdp_engine *engine, size_t bytes)
{
    rdp_mappable mappable = engine->plan->preferred.mappable;
    return engine->team->maps_buffers &&
           (mappable ? mappable == RDP_MAP_IN_PLACE : bytes >= RDP_IN_PLACE_BYTES);
}

rdp_offer rdp_in_place_offer(rdp_engine *engine)
{
    const rdp_job *job = engine->job;
    rdp_offer offer = {0, 0, 0, (uintptr_t)job->operands.in, (uintptr_t)job->operands.out};
    bool scatters = rdp_scatters(job->shape.collective);
    bool has_one_level = engine->plan->leg_count == 1;
    /* Every rank reads every other, which would take the vector between sockets many times. A
     * scatter's result would overwrite input that the first rank is still reading. */
    if ((!has_one_level && engine->team->spans_sockets) || engine->plan->by_messages ||
        rdp_scans(job->shape.collective) || !engine->plain_in || !engine->plain_out ||
        job->combiner.damage || (scatters && job->operands.in_place))
        return offer;
    size_t bytes = job->inputs * job->shape.size;
    if (would_map(engine, bytes))
        offer.in = rdp_place_of(job->operands.in, bytes);
    bool peers_write = job->outputs > 0 && !scatters;
    if (offer.in && peers_write)
        offer.out = rdp_place_of(job->operands.out, bytes);
    if (offer.in && (offer.out || !peers_write))
        offer.ways = RDP_OFFERS_MAPPING;
    if (has_one_level && would_pull(engine, bytes))
        offer.ways |= RDP_OFFERS_PULLING;
    return offer;
}

static char *map(rdp_engine *engine, int place, bool result, size_t first, size_t count)
{
    rdp_offer offer = engine->offers[place];
    size_t size = engine->job->shape.size;
    char *bytes = rdp_peer_map(engine->ring->neighbours[place].peer,
                               (result ? offer.out : offer.in) + first * size, count * size);
    if (!bytes)
        rdp_note(&engine->job->combiner,
                 RDP_FAIL(REDOP_ERR_NO_MEMORY, "no address space to map another rank's buffer"));
    return bytes;
}

static void combine(rdp_combiner *combiner, const char *const *inputs, int n, char *const *results,
                    int result_count, size_t count)
{
    const rdp_kernel *kernel = combiner->op->kernel;
    size_t size = combiner->size;
    size_t block =
        result_count == 1
            ? count
            : rdp_max((kernel && kernel->team ? THREADED_BLOCK_BYTES : BLOCK_BYTES) / size, 1);
    for (size_t done = 0; done < count && !combiner->damage; done += block) {
        size_t offset = done * size, now = rdp_min(block, count - done);
        const char *sources[RDP_MAX_FAN + 1];
        for (int i = 0; i < n; i++)
            sources[i] = inputs[i] + offset;
        rdp_fold(combiner, sources, n, results[0] + offset, now);
        for (int i = 1; i < result_count && !combiner->damage; i++)
            rdp_copy_bytes(results[i] + offset, results[0] + offset, now * size);
    }
}

bool rdp_in_place_probe(rdp_engine *engine)
{
    size_t last = engine->job->inputs * engine->job->shape.size - 1;
    for (int place = 0; place < engine->ring->size; place++) {
        rdp_peer *peer = engine->ring->neighbours[place].peer;
        const rdp_offer *offer = &engine->offers[place];
        char byte;
        if (peer && !(rdp_peer_is_readable(peer) &&
                      rdp_peer_read(peer, &byte, offer->in_address + last, 1) &&
                      rdp_peer_read(peer, &byte, offer->out_address, 1)))
            return false;
    }
    return true;
}

static void pull_and_combine(rdp_engine *engine, size_t first, size_t count)
{
    rdp_job *job = engine->job;
    const rdp_ring *ring = engine->ring;
    size_t size = job->shape.size;
    size_t room = rdp_min(PULLED_BYTES, ALL_PULLED_BYTES / (size_t)(ring->size - 1) / 4096 * 4096),
           piece = room / size;
    bool copied = true;
    for (size_t done = 0; done < count && copied && !job->combiner.damage; done += piece) {
        size_t offset = (first + done) * size, now = rdp_min(piece, count - done);
        const char *sources[MOST_PULLING_RANKS];
        char *next = job->combiner.scratch + 2 * RDP_MAX_FAST_ELEMENT,
             *result = job->operands.out + offset;
        for (int place = 0; place < ring->size && copied; place++) {
            rdp_peer *peer = ring->neighbours[place].peer;
            sources[place] = peer ? next : job->operands.in + offset;
            copied = !peer || rdp_peer_read(peer, next, engine->offers[place].in_address + offset,
                                            now * size);
            next += peer ? room : 0;
        }
        if (copied)
            rdp_fold(&job->combiner, sources, ring->size, result, now);
        for (int place = 0; place < ring->size && copied && !job->combiner.damage; place++) {
            rdp_peer *peer = ring->neighbours[place].peer;
            copied = !peer || rdp_peer_write(peer, engine->offers[place].out_address + offset,
                                             result, now * size);
        }
    }
    if (!copied)
        rdp_note(&job->combiner,
                 RDP_FAIL(REDOP_ERR_ARG, "%s: part of another rank's buffer cannot be reached",
                          rdp_collective_name(job->shape.collective)));
}

void rdp_in_place_run(rdp_engine *engine, bool pulls)
{
    rdp_job *job = engine->job;
    const rdp_shape *shape = &job->shape;
    int own = engine->ring->place, ranks = engine->ring->size;
    bool scatters = rdp_scatters(shape->collective);
    rdp_pass pass = {.goal = scatters                          ? RDP_TO_OWNERS
                             : shape->collective == RDP_REDUCE ? RDP_TO_ROOT
                                                               : RDP_TO_ALL,
                     .size = ranks,
                     .member = own,
                     .root = shape->root,
                     .count = shape->count * (size_t)(scatters ? ranks : 1),
                     .grain = engine->plan->grain,
                     .shape = shape};
    rdp_step *step = &engine->lanes[0].own_step;
    rdp_slices.step(&pass, COMBINING_STEP, step);
    if (step->receive_count == 0)
        return;
    size_t first = scatters ? rdp_block_start(shape, own) : step->receives[0].first;
    size_t count = step->receives[0].end - step->receives[0].first;

    if (pulls) {
        pull_and_combine(engine, first, count);
        return;
    }

    const char *inputs[RDP_MAX_FAN + 1];
    char *results[RDP_MAX_FAN + 1];
    int result_count = 0;
    for (int place = 0; place < ranks; place++)
        inputs[place] = place == own ? job->operands.in + first * shape->size
                                     : map(engine, place, false, first, count);
    if (!step->passes_on)
        results[result_count++] = job->operands.out + (scatters ? 0 : first * shape->size);
    for (int i = 0; i < step->send_count; i++)
        results[result_count++] = map(engine, step->sends[i].member, true, first, count);
    if (result_count > 0)
        combine(&job->combiner, inputs, ranks, results, result_count, count);
}
