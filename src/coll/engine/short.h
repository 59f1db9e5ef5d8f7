/* A plan that is one post and one fold skips the lanes. Its posts are those that the lanes would
 * make, so ranks need not agree on it. */
#ifndef RDP_SHORT_H
#define RDP_SHORT_H

#include "coll/engine/flags.h"
#include "coll/engine/fold.h"
#include "coll/engine/plans.h"

static inline bool rdp_is_short_material(const redop_op *op, const rdp_element *element)
{
    return element->form == RDP_DENSE && !op->binding;
}

static inline unsigned rdp_short_slots(size_t bytes)
{
    return bytes <= RDP_INLINE_BYTES ? 0 : RDP_SLOTS;
}

static inline void rdp_short_post(rdp_ring *ring, const rdp_known_plan *known, const char *in,
                                  size_t bytes)
{
    char *data = rdp_ring_data(ring, ring->place, 0, 0, bytes, 0);
    if (bytes == sizeof(uint64_t))
        memcpy(data, in, sizeof(uint64_t));
    else
        memcpy(data, in, bytes);
    rdp_ring_publish(ring, 0, 0, 0);
    rdp_ring_note_readers(ring, 0, 0, rdp_short_slots(bytes), false, known->posting->sends,
                          known->posting->send_count);
}

/* Begins a call and posts, if it is short and nothing is in the way, so that the task is opened
 * while the post travels. */
static inline __attribute__((always_inline)) bool
rdp_short_post_early(rdp_team *team, const rdp_call *call, const rdp_element *element)
{
    rdp_ring *ring = team->ring;
    size_t bytes = (size_t)call->count * element->size *
                   (size_t)(rdp_scatters(call->collective) ? team->size : 1);
    if (bytes - 1 >= RDP_SHORT_SLOT_BYTES || !ring || ring->has_refused || call->counts ||
        !rdp_is_short_material(call->op, element) ||
        atomic_load_explicit(&team->pending, memory_order_acquire) > 0)
        return false;
    rdp_shape shape = rdp_shape_of(call, element, NULL, element->is_foreign);
    uint64_t signature = rdp_signature(&shape, element->layout, 0);
    const rdp_known_plan *known = rdp_plan_recall(team, &shape, signature);
    /* This round of the last call has the place of this one's round 0. */
    if (!known->is_short || (known->posting && rdp_ring_obstacle(ring, 0, RDP_CALL_STRIDE,
                                                                 rdp_short_slots(bytes)) >= 0))
        return false;
    rdp_engine_begin(team, signature);
    if (known->posting)
        rdp_short_post(ring, known, call->send == MPI_IN_PLACE ? call->recv : call->send, bytes);
    rdp_engine_of(team)->known = known;
    return true;
}

/* True once the call has ended. */
static inline bool rdp_short_collect(rdp_engine *engine)
{
    const rdp_step *step = engine->known->collecting;
    rdp_job *job = engine->job;
    rdp_ring *ring = engine->ring;
    size_t bytes = job->inputs * job->shape.size;
    for (; step && engine->posts_seen < step->receive_count; engine->posts_seen++) {
        int flags = rdp_await_post(engine, step->receives[engine->posts_seen].peer, 0, 0);
        if (flags < 0)
            return false;
        job->combiner.damage |= (unsigned)flags;
    }
    if (step) {
        const char *sources[RDP_MAX_FAN + 1];
        int own = engine->known->own_position;
        size_t offset = step->receives[0].first * job->shape.size;
        sources[own] = job->operands.in + offset;
        for (int i = 0; i < step->receive_count; i++)
            sources[i + (i >= own)] =
                rdp_ring_data(ring, step->receives[i].peer, 0, 0, bytes, 0) + offset;
        rdp_fold(&job->combiner, sources, step->receive_count + 1, job->operands.out, job->outputs);
    } else if (job->outputs > 0 && !job->operands.in_place) {
        memcpy(job->operands.out, job->operands.in, bytes);
    }
    rdp_ring_end(ring);
    return true;
}

#endif
