/* Takes a plan's segments through their stages, chunks, legs and steps. */
#ifndef RDP_LANE_H
#define RDP_LANE_H

#include "coll/engine/engine.h"

typedef enum rdp_headway { RDP_STUCK, RDP_MOVED, RDP_DONE } rdp_headway;

/* For engine->plan, once the lanes have their buffers. */
void rdp_lanes_start(rdp_engine *engine);

/* Gives each lane one turn. */
rdp_headway rdp_lanes_advance(rdp_engine *engine);

#endif
