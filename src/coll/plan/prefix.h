/* An exclusive prefix is an inclusive one of all but the first member, after each has handed its
 * input to the next. */
#ifndef RDP_PREFIX_H
#define RDP_PREFIX_H

#include "coll/plan/step.h"

/* Step `index` of an inclusive prefix among the members from `first` on, from that round on. */
typedef bool rdp_prefix_fn(const rdp_pass *pass, int first, int index, rdp_step *step);

static inline bool rdp_prefix_step(rdp_prefix_fn *inclusive, const rdp_pass *pass, int index,
                                   rdp_step *step)
{
    if (pass->goal == RDP_PREFIX)
        return inclusive(pass, 0, index, step);
    if (index >= 2)
        return pass->member > 0 && inclusive(pass, 1, index - 2, step);
    rdp_step_begin(step, 0, 0, false);
    if (index == 0 && pass->member + 1 < pass->size)
        rdp_step_send(step, pass->member + 1, 0, pass->count);
    if (index == 1 && pass->member > 0)
        rdp_step_receive(step, pass->member - 1, 0, pass->count);
    return true;
}

static inline bool rdp_is_prefix(rdp_goal goal)
{
    return goal == RDP_PREFIX || goal == RDP_EXCLUSIVE_PREFIX;
}

#endif
