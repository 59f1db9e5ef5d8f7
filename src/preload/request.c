#include "preload/request.h"
#include "preload/buffers.h"
#include "preload/in_use.h"

#include <stdlib.h>

typedef struct pending {
    rdp_task task;
    rdp_method method;
    rdp_copies copies;
    bool has_hold;
    rdp_hold hold;
    MPI_Request handle;
    int code;
} pending;

static void on_done(rdp_task *task)
{
    pending *request = RDP_MEMBER(task, pending, task);
    request->code = rdp_copies_close(&request->copies, rdp_engine_finish(task));
    PMPI_Grequest_complete(request->handle);
}

/* Some releases of Open MPI read the status for the error, and others the result. */
static int on_query(void *state, MPI_Status *status)
{
    const pending *request = state;
    status->MPI_SOURCE = MPI_ANY_SOURCE;
    status->MPI_TAG = MPI_ANY_TAG;
    status->MPI_ERROR = request->code;
    PMPI_Status_set_elements(status, MPI_BYTE, 0);
    PMPI_Status_set_cancelled(status, 0);
    return request->code;
}

/* Comes once the request is both complete and freed. */
static int on_free(void *state)
{
    pending *request = state;
    rdp_method_release(&request->method);
    if (request->has_hold)
        rdp_hold_end(&request->hold);
    rdp_team_release(request->task.team);
    free(request);
    return MPI_SUCCESS;
}

/* No collective can be cancelled. */
static int on_cancel(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

int rdp_start_request(const rdp_record *record, const rdp_reduction *call,
                      const rdp_pairing *pairing, const rdp_method *method)
{
    pending *request = malloc(sizeof *request);
    if (!request)
        return rdp_raise_on(call->comm, MPI_ERR_NO_MEM);
    rdp_reduction on_host = *call;
    int failure = rdp_copies_open(&request->copies, record, &on_host, &pairing->layout, method);
    if (!failure)
        failure = rdp_method_copy(&request->method, method, call->type);
    if (failure) {
        rdp_copies_close(&request->copies, failure);
        free(request);
        return rdp_raise_on(call->comm, failure);
    }
    request->has_hold = !pairing->builtin;
    if (request->has_hold)
        rdp_hold_begin(&request->hold, call->op,
                       pairing->predefined ? MPI_DATATYPE_NULL : call->type);
    request->task.team = record->team;
    rdp_team_hold(record->team);
    int code = PMPI_Grequest_start(on_query, on_free, on_cancel, request, &request->handle);
    if (code) {
        rdp_copies_close(&request->copies, code);
        on_free(request);
        return code;
    }
    *call->request = request->handle;
    rdp_engine_submit(&request->task, record->team, &on_host, &request->method, on_done);
    return MPI_SUCCESS;
}
