/* Runs the schedule over MPI messages, for several segments of a vector at once: while one lane
 * combines, the others' messages travel. A spoiled rank sends empty messages in place of data. */
#ifndef RDP_LANES_H
#define RDP_LANES_H

#include "coll/fold.h"
#include "coll/idle.h"
#include "coll/schedule.h"

/* Each long message costs a handshake, so within the memory bound two long segments beat more. A
 * lane's buffer holds a segment's work and its incoming data. An allreduce works in the caller's
 * result, so its segments can be as long as the whole buffer. */
enum { RDP_LANE_COUNT = 2, RDP_LANE_BYTES = 1280 << 10 };

typedef struct rdp_lane {
    /* The caller sets these before rdp_lane_start. */
    const char *data; /* this member's operand; it becomes `work` once anything is combined */
    char *work;       /* gets the result; may equal data */
    char *incoming;   /* room for a segment */
    size_t count;
    int root;      /* a member, or negative for all */
    int root_rank; /* the rank that acts for that member */

    /* Two segments each, or NULL; see lanes_device.h. */
    struct rdp_scratch *device, *pinned, *staging;

    bool running;
    bool has_step;
    bool settling; /* the device must finish before the step's messages start */
    int index;
    rdp_step step;
    char *landing; /* where the step's messages arrive */
    int send_count, request_count;
    MPI_Request requests[4];
} rdp_lane;

typedef struct rdp_lanes {
    MPI_Comm comm;
    const rdp_team_view *team;
    const int *ranks; /* of the members; NULL if members are ranks */
    rdp_network_algorithm algorithm;
    size_t segment_bytes; /* of the longest */
    rdp_folder *folder;
    rdp_idler *idler;
    rdp_lane lanes[RDP_LANE_COUNT];
} rdp_lanes;

void rdp_lane_start(rdp_lanes *lanes, rdp_lane *lane);

/* Drives all lanes until this one has finished. */
void rdp_lane_finish(rdp_lanes *lanes, rdp_lane *lane);

#endif
