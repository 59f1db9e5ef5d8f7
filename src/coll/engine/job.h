/* A checked call, in the terms that both the engine and the MPI's own collectives work from. */
#ifndef RDP_JOB_H
#define RDP_JOB_H

#include "coll/engine/call.h"
#include "coll/engine/operands.h"
#include "coll/team/team.h"

typedef struct rdp_job {
    rdp_shape shape;
    uint64_t signature; /* a hash of all that the ranks must agree on */
    size_t inputs, outputs;
    rdp_combiner combiner;
    rdp_operands operands;
} rdp_job;

static inline uint64_t rdp_signature(const rdp_shape *shape, uint64_t layout, int ranks)
{
    uint64_t kind =
        (uint64_t)(uint32_t)shape->root << 8 | (uint64_t)shape->collective << 1 | shape->commutes;
    uint64_t hash = rdp_mix(rdp_mix(rdp_mix(layout, kind), shape->size), shape->count);
    for (int rank = 1; shape->starts && rank <= ranks; rank++)
        hash = rdp_mix(hash, shape->starts[rank]);
    return hash;
}

/* With `as_one`, a whole result travels as one element. */
static inline rdp_shape rdp_shape_of(const rdp_call *call, const rdp_element *element,
                                     const size_t *starts, bool as_one)
{
    size_t count = element->size ? (size_t)call->count : 0, repeat = as_one && count ? count : 1;
    return (rdp_shape){call->collective,       call->root,
                       call->op->commutes,     element->size * repeat,
                       repeat > 1 ? 1 : count, starts};
}

/* starts is an uneven scatter's, and like the element's map, stays the caller's. */
static inline __attribute__((always_inline)) void rdp_job_open(rdp_job *job, const rdp_team *team,
                                                               const rdp_call *call,
                                                               const rdp_element *element,
                                                               const size_t *starts, bool as_one)
{
    const redop_op *op = call->op;
    size_t repeat = as_one && call->count ? (size_t)call->count : 1;
    job->shape = rdp_shape_of(call, element, starts, as_one);
    job->signature = rdp_signature(&job->shape, element->layout, team->size);
    job->inputs =
        rdp_call_has_input(call, team->inter) ? rdp_input_count(&job->shape, team->size) : 0;
    job->outputs = !rdp_call_has_result(call, team->rank, team->inter) ? 0
                   : starts ? rdp_block_count(&job->shape, team->rank)
                            : job->shape.count;
    rdp_combiner_open(&job->combiner, op, call->type, element, repeat);
    bool in_place = call->send == MPI_IN_PLACE;
    job->operands = (rdp_operands){
        .in = in_place ? call->recv : call->send, .out = call->recv, .in_place = in_place};
    if (op->binding)
        rdp_operands_locate(&job->operands, &job->combiner, job->inputs * repeat,
                            job->outputs * repeat);
}

/* Returns the call's outcome, with this thread's message set. */
static inline int rdp_job_close(rdp_job *job)
{
    rdp_combiner *combiner = &job->combiner;
    if (job->operands.mirrors)
        rdp_operands_close(&job->operands, combiner);
    if (!combiner->damage && !combiner->unpacked)
        return REDOP_SUCCESS;
    return rdp_combiner_close(combiner, rdp_collective_name(job->shape.collective),
                              job->outputs > 0 || combiner->op->binding);
}

#endif
