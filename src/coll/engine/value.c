#include "coll/engine/value.h"
#include "coll/engine/fold.h"

void rdp_value_copy(rdp_engine *engine, const rdp_lane *lane, const rdp_transfer *part, char *to,
                    rdp_space to_space)
{
    rdp_combiner *combiner = &engine->job->combiner;
    const char *from = rdp_value_at(engine, lane, part->first);
    size_t count = part->end - part->first;
    if (from)
        rdp_move(combiner, to, to_space, from, combiner->space, count * combiner->size);
    else
        rdp_load(combiner, &engine->job->operands, rdp_input_at(engine, lane, part->first), count,
                 to, to_space);
}

void rdp_value_combine(rdp_engine *engine, const rdp_lane *lane, char *out)
{
    rdp_combiner *combiner = &engine->job->combiner;
    const rdp_step *step = lane->step;
    for (int next = 0; next < step->receive_count;) {
        const rdp_transfer *part = &step->receives[next];
        const char *own = rdp_value_at(engine, lane, part->first), *sources[RDP_MAX_FAN + 1];
        if (!own) {
            char *work = rdp_work_at(engine, lane, part->first);
            rdp_value_copy(engine, lane, part, work, combiner->space);
            own = work;
        }
        int n = 0;
        for (; next < step->receive_count && rdp_same_range(&step->receives[next], part); next++) {
            if (own && step->receives[next].member > lane->turn->pass.member) {
                sources[n++] = own;
                own = NULL;
            }
            sources[n++] = lane->arrived[next];
        }
        if (own)
            sources[n++] = own;
        rdp_fold(combiner, sources, n, rdp_displace(out, (ptrdiff_t)(part->first * combiner->size)),
                 part->end - part->first);
    }
}
