#include "coll/engine/in_place.h"
#include "coll/engine/flags.h"
#include "coll/engine/fold.h"

/* A block's result is still in the first-level cache when it is copied to the other ranks. Threads
 * want far more. */
enum { BLOCK_BYTES = 8192, THREADED_BLOCK_BYTES = 4 << 20, COMBINING_STEP = 1 };

rdp_offer rdp_in_place_offer(const rdp_engine *engine)
{
    const rdp_job *job = engine->job;
    rdp_offer offer = {RDP_OFFER_NOTHING, 0, 0};
    bool scatters = rdp_scatters(job->shape.collective);
    /* A scatter's result would overwrite input that the first rank is still reading. */
    if (engine->plan->leg_count != 1 || engine->plan->by_messages ||
        rdp_scans(job->shape.collective) || !engine->team->maps_buffers || !engine->plain_in ||
        !engine->plain_out || job->combiner.damage || (scatters && job->operands.in_place))
        return offer;
    offer.in = rdp_place_of(job->operands.in, job->inputs * job->shape.size);
    bool peers_write = job->outputs > 0 && !scatters;
    if (offer.in && peers_write)
        offer.out = rdp_place_of(job->operands.out, job->outputs * job->shape.size);
    if (offer.in && (offer.out || !peers_write))
        offer.kind = RDP_OFFER_SHARED;
    return offer;
}

static char *map(rdp_engine *engine, int place, bool result, size_t first, size_t count)
{
    rdp_offer offer;
    rdp_read_note(engine, place, &offer, sizeof offer);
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

void rdp_in_place_run(rdp_engine *engine)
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
    rdp_step *step = &engine->lanes[0].step;
    rdp_slices.step(&pass, COMBINING_STEP, step);
    if (step->receive_count == 0)
        return;
    size_t first = scatters ? rdp_block_start(shape, own) : step->receives[0].first;
    size_t count = step->receives[0].end - step->receives[0].first;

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
