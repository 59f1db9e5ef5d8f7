#include "coll/transport/messages.h"
#include "coll/transport/insist.h"

enum { ATTEMPTS = 4 };

static int start(rdp_batch *batch, const rdp_route *route, int lane, int rank, void *data,
                 size_t bytes, bool sends)
{
    int peer = route->ranks ? route->ranks[rank] : route->first + route->stride * rank;
    int tag = route->first_tag + lane, first_failure = REDOP_SUCCESS;
    MPI_Request *request = &batch->requests[batch->count];
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int status =
            sends ? RDP_MPI(MPI_Isend, data, (int)bytes, MPI_BYTE, peer, tag, route->comm, request)
                  : RDP_MPI(MPI_Irecv, data, (int)bytes, MPI_BYTE, peer, tag, route->comm, request);
        if (!status) {
            batch->count++;
            break;
        }
        first_failure = status;
    }
    return first_failure;
}

int rdp_batch_send(rdp_batch *batch, const rdp_route *route, int lane, int rank, const void *data,
                   size_t bytes)
{
    return start(batch, route, lane, rank, (void *)data, bytes, true);
}

int rdp_batch_receive(rdp_batch *batch, const rdp_route *route, int lane, int rank, void *data,
                      size_t bytes)
{
    return start(batch, route, lane, rank, data, bytes, false);
}

/* The buffers are the caller's again after this, so a receive must not land later. */
static void give_up(rdp_batch *batch)
{
    for (int i = 0; i < batch->count; i++)
        if (batch->requests[i] != MPI_REQUEST_NULL &&
            !RDP_MPI_INSIST(MPI_Cancel, &batch->requests[i]))
            MPI_Request_free(&batch->requests[i]);
}

bool rdp_batch_test(rdp_batch *batch, int *status)
{
    if (batch->count == 0)
        return true;
    MPI_Status statuses[2 * RDP_MAX_FAN];
    int done = 0, failure = RDP_MPI(MPI_Testall, batch->count, batch->requests, &done, statuses);
    if (failure) {
        *status = failure;
        if (++batch->failures < ATTEMPTS + batch->count)
            return false;
        give_up(batch);
    } else if (!done) {
        return false;
    }
    batch->count = batch->failures = 0;
    return true;
}
