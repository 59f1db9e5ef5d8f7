/* Gives the lanes their memory, on the host or on the op's device. */
#ifndef RDP_BUFFERS_H
#define RDP_BUFFERS_H

#include "coll/engine/engine.h"

/* Borrows what a plan needs to run on the op's device. False if the op or the device cannot. */
bool rdp_buffers_borrow(rdp_engine *engine, const rdp_plan *plan);

/* A no-op if nothing is borrowed. */
void rdp_buffers_give_back(rdp_engine *engine);

/* For engine->plan: on the device if memory is borrowed there. */
void rdp_buffers_assign(rdp_engine *engine);

#endif
