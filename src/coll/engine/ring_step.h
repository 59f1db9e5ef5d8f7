/* Carries a step's data through the node's ring: in slots on the host or on a device, or by letting
 * peers read the input where it is. */
#ifndef RDP_RING_STEP_H
#define RDP_RING_STEP_H

#include "coll/engine/engine.h"

/* Call until it returns true. The lane's cursor starts at 0. */
bool rdp_ring_step(rdp_engine *engine, rdp_lane *lane);

/* Bytes of the input that a post has lent. After a failure the combiner has it. */
const char *rdp_borrow(rdp_engine *engine, int place, int lane, uint32_t round, size_t offset,
                       size_t bytes);

#endif
