/* A short blocking call like the one before it, as solvers make by the thousand, takes little
 * longer than a few function calls. So it is made inline, with no task unless a peer is late. */
#ifndef RDP_REPEAT_H
#define RDP_REPEAT_H

#include "coll/dispatch.h"

enum { RDP_NOT_A_REPEAT = -1 };

static inline const rdp_known_plan *rdp_plan_repeated(const rdp_team *team, const rdp_call *call,
                                                      const rdp_element *element)
{
    if (!team->repeats || !element->loop || element->map || element->layout || call->op->binding ||
        team->ring->has_refused || atomic_load_explicit(&team->pending, memory_order_acquire) > 0)
        return NULL;
    const rdp_engine *engine = rdp_engine_of(team);
    for (const rdp_known_plan *known = engine->plans; known < engine->plans + RDP_KNOWN_PLANS;
         known++)
        if (known->shape.count == (size_t)call->count && known->shape.size == element->size &&
            known->shape.collective == call->collective && known->shape.root == call->root &&
            known->shape.commutes == call->op->commutes && known->is_repeatable &&
            known->team_serial == team->serial)
            return known;
    return NULL;
}

/* True if every post comes soon, and whole. */
static inline bool rdp_combine_at_once(rdp_team *team, const rdp_known_plan *known,
                                       const rdp_call *call, const rdp_element *element,
                                       const char *in, int *status)
{
    rdp_ring *ring = team->ring;
    const rdp_step *step = known->collecting;
    size_t count = known->shape.count, bytes = count * element->size;
    for (int i = 0; i < step->receive_count; i++) {
        unsigned looks = team->crowded ? 0 : RDP_TIGHT_SPINS;
        for (; rdp_ring_look(ring, step->receives[i].peer, 0, 0) != 0; rdp_pause())
            if (looks-- == 0)
                return false;
    }
    const void *state = call->op->kernel ? call->op->kernel->state : NULL;
    const char *partial = NULL;
    int own = known->own_position, result = 0;
    for (int i = step->receive_count; i >= 0 && !result; i--) {
        const char *source =
            i == own ? in : rdp_ring_data(ring, step->receives[i - (i > own)].peer, 0, 0, bytes, 0);
        char *next = i == 0 ? call->recv : rdp_engine_scratch(team);
        if (partial)
            result = element->loop(source, partial, next, count, element->size, state);
        partial = partial ? next : source;
    }
    *status = result ? rdp_function_failure(result) : REDOP_SUCCESS;
    return true;
}

/* For a call whose arguments need not have been checked. Returns its outcome, or RDP_NOT_A_REPEAT
 * with nothing done. */
static inline __attribute__((always_inline)) int
rdp_try_repeat(rdp_team *team, const rdp_call *call, const rdp_element *element)
{
    const rdp_known_plan *known = rdp_plan_repeated(team, call, element);
    if (!known)
        return RDP_NOT_A_REPEAT;
    size_t bytes = known->shape.count * element->size;
    uintptr_t send = (uintptr_t)call->send, recv = (uintptr_t)call->recv;
    bool in_place = call->send == MPI_IN_PLACE;
    const char *in = in_place ? call->recv : call->send;
    bool are_usable = known->collecting
                          ? recv && call->recv != MPI_IN_PLACE && !(recv & element->misalignment) &&
                                (in_place || (send - recv >= bytes && recv - send >= bytes))
                          : !in_place;
    if (!in || !are_usable || ((uintptr_t)in & element->misalignment) ||
        (known->posting &&
         rdp_ring_obstacle(team->ring, 0, RDP_CALL_STRIDE, rdp_short_slots(bytes)) >= 0))
        return RDP_NOT_A_REPEAT;
    rdp_engine_begin(team, known->signature);
    if (known->posting)
        rdp_short_post(team->ring, known, in, bytes);
    int status = REDOP_SUCCESS;
    if (known->collecting && !rdp_combine_at_once(team, known, call, element, in, &status))
        return rdp_finish_posted(team, known, *call, *element);
    rdp_ring_end(team->ring);
    return status;
}

#endif
