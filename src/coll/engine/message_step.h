/* Carries a step's data in MPI messages. Where the MPI does not take device memory, they go through
 * the lane's boxes, which are then pinned. Host and device ranks send the same messages. */
#ifndef RDP_MESSAGE_STEP_H
#define RDP_MESSAGE_STEP_H

#include "coll/engine/engine.h"

/* Data starts on a cache line, with its envelope just before. A receive has room for any enclosed
 * data, so that a rank with other arguments overruns nothing. */
enum { RDP_BOX_ALIGNMENT = 64 };
enum {
    RDP_OUTBOX_BYTES = RDP_NETWORK_SEGMENT_BYTES + RDP_MAX_FAN * 2 * RDP_BOX_ALIGNMENT,
    RDP_INBOX_BYTES = RDP_OUTBOX_BYTES + RDP_MAX_FAN * RDP_ENCLOSED_BYTES,
    RDP_LANDING_BYTES = RDP_NETWORK_SEGMENT_BYTES + RDP_MAX_FAN * RDP_SCRATCH_ALIGNMENT
};

/* Call until it returns true. The lane's step_state starts at 0. Its sends start in the next step,
 * or in one of the functions below. */
bool rdp_message_step(rdp_engine *engine, rdp_lane *lane);

void rdp_messages_start(rdp_engine *engine, rdp_lane *lane);

/* True once they have left. */
bool rdp_messages_sent(rdp_engine *engine, rdp_lane *lane);

#endif
