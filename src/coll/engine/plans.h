/* A team's plans. Programs repeat themselves, so the last few are kept. */
#ifndef RDP_PLANS_H
#define RDP_PLANS_H

#include "coll/engine/engine.h"

/* The plan for slots on the host, long ones if need be. It lasts until the next call of this. */
const rdp_known_plan *rdp_plan_learn(rdp_team *team, const rdp_shape *shape, uint64_t signature);

static inline const rdp_known_plan *rdp_plan_recall(rdp_team *team, const rdp_shape *shape,
                                                    uint64_t signature)
{
    const rdp_engine *engine = rdp_engine_of(team);
    for (const rdp_known_plan *known = engine->plans; known < engine->plans + RDP_KNOWN_PLANS;
         known++)
        if (known->signature == signature && known->team_serial == team->serial)
            return known;
    return rdp_plan_learn(team, shape, signature);
}

/* These write engine->other_plan. */
const rdp_plan *rdp_plan_for_short_slots(rdp_engine *engine);
const rdp_plan *rdp_plan_for_device(rdp_engine *engine);

#endif
