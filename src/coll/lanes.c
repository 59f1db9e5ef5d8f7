#include "coll/lanes.h"
#include "coll/lanes_device.h"
#include "devices/scratch.h"

#include <sched.h>

/* Looks for messages before the first yield, where a rank has its core to itself. */
enum { PATIENT_LOOKS = 256 };

static int rank_of(const rdp_lanes *lanes, const rdp_lane *lane, int member)
{
    if (member == lane->root)
        return lane->root_rank;
    return lanes->ranks ? lanes->ranks[member] : member;
}

/* Between two ranks, one lane's messages are sent and received in the same order. */
static void post_step(rdp_lanes *lanes, rdp_lane *lane)
{
    const rdp_step *step = &lane->step;
    rdp_folder *folder = lanes->folder;
    size_t size = folder->size;
    int tag = (int)(lane - lanes->lanes);
    lane->landing = step->combines && lane->data == lane->work ? lane->incoming : lane->work;
    lane->request_count = 0;
    const char *outbox = lane->pinned ? lane->pinned->bytes : lane->data;
    char *inbox = lane->pinned ? lane->pinned->bytes + lanes->segment_bytes : lane->landing;
    for (const rdp_transfer *out = step->sends; out < step->sends + 2; out++)
        if (out->first < out->end)
            rdp_folder_note(folder,
                            RDP_MPI(MPI_Isend, outbox + out->first * size,
                                    folder->spoiled ? 0 : (int)((out->end - out->first) * size),
                                    MPI_BYTE, rank_of(lanes, lane, out->member), tag, lanes->comm,
                                    &lane->requests[lane->request_count++]));
    lane->send_count = lane->request_count;
    for (const rdp_transfer *in = step->receives; in < step->receives + 2; in++)
        if (in->first < in->end)
            rdp_folder_note(folder, RDP_MPI(MPI_Irecv, inbox + in->first * size,
                                            (int)((in->end - in->first) * size), MPI_BYTE,
                                            rank_of(lanes, lane, in->member), tag, lanes->comm,
                                            &lane->requests[lane->request_count++]));
}

static void begin_step(rdp_lanes *lanes, rdp_lane *lane)
{
    lane->running = lane->has_step;
    if (lane->has_step)
        post_step(lanes, lane);
}

static void next_step(rdp_lanes *lanes, rdp_lane *lane)
{
    lane->has_step = rdp_schedule_step(lanes->team, lanes->algorithm, lane->root, lane->count,
                                       lane->index++, &lane->step);
    lane->settling = lane->device != NULL;
    if (!lane->settling)
        begin_step(lanes, lane);
    else if (lane->has_step)
        rdp_lane_stage_sends(lanes, lane);
}

static void combine(rdp_lanes *lanes, rdp_lane *lane)
{
    const rdp_step *step = &lane->step;
    size_t offset = step->first * lanes->folder->size;
    const char *own = lane->data + offset, *other = lane->landing + offset;
    const char *operands[] = {step->is_lower ? own : other, step->is_lower ? other : own};
    rdp_fold(lanes->folder, operands, 2, lane->work + offset, step->end - step->first);
    lane->data = lane->work;
}

/* False if the lane's messages are still on their way. */
static bool advance(rdp_lanes *lanes, rdp_lane *lane)
{
    if (lane->settling) {
        rdp_folder_wait(lanes->folder, lane->device->queue);
        lane->settling = false;
        begin_step(lanes, lane);
        return true;
    }
    MPI_Status statuses[4];
    int done = 0;
    int status = RDP_MPI(MPI_Testall, lane->request_count, lane->requests, &done, statuses);
    if (!done && !status)
        return false;
    rdp_folder_note(lanes->folder, status);
    for (int i = lane->send_count; i < lane->request_count && !status; i++) {
        int bytes;
        MPI_Get_count(&statuses[i], MPI_BYTE, &bytes);
        if (bytes == 0)
            lanes->folder->spoiled = true;
    }
    if (lane->device)
        rdp_lane_absorb_receives(lanes, lane);
    else if (lane->step.combines)
        combine(lanes, lane);
    next_step(lanes, lane);
    return true;
}

void rdp_lane_start(rdp_lanes *lanes, rdp_lane *lane)
{
    lane->index = 0;
    lane->running = true;
    for (int i = 0; i < 4; i++)
        lane->requests[i] = MPI_REQUEST_NULL;
    next_step(lanes, lane);
}

void rdp_lane_finish(rdp_lanes *lanes, rdp_lane *lane)
{
    unsigned patience = lanes->idler->spins ? PATIENT_LOOKS : 0, looks = 0;
    while (lane->running) {
        bool moved = false;
        for (rdp_lane *each = lanes->lanes; each < lanes->lanes + RDP_LANE_COUNT; each++)
            if (each->running && advance(lanes, each))
                moved = true;
        if (moved)
            looks = 0;
        else if (looks < patience)
            looks++;
        else
            sched_yield();
    }
}
