/* Gets a node its long slots or its device slots, at the first call that needs them. Each is a few
 * rounds of notes: call it until it returns true, with a *state that starts at 0. The team's answer
 * is then the same on every rank of the node, unless the engine is lost. */
#ifndef RDP_SLOTS_H
#define RDP_SLOTS_H

#include "coll/engine/engine.h"

bool rdp_get_long_slots(rdp_engine *engine, int *state);
bool rdp_get_device_slots(rdp_engine *engine, int *state);

#endif
