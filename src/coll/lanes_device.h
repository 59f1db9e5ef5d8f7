/* Lanes whose data stays in device memory. Each has its own queue, so that one lane's copies and
 * kernel overlap the others' messages. Where MPI does not take device pointers, messages go through
 * pinned memory. The messages are those of any other rank, so host and device ranks mix freely. */
#ifndef RDP_LANES_DEVICE_H
#define RDP_LANES_DEVICE_H

#include "coll/lanes.h"

/* For a caller with device memory. Gives the first `count` lanes device buffers, or if the input is
 * not resident, host buffers where their own are too short. If it cannot, the folder is spoiled and
 * no longer resident. */
void rdp_lanes_equip(rdp_lanes *lanes, int count);
void rdp_lanes_unequip(rdp_lanes *lanes);

/* Each queues its work on the lane's queue. */
void rdp_lane_stage_sends(rdp_lanes *lanes, rdp_lane *lane);
void rdp_lane_absorb_receives(rdp_lanes *lanes, rdp_lane *lane);

#endif
