/* Requests for Fortran. A compiler may pass a temporary for an array, and keep a variable in a
 * register across a wait. So a request keeps no address of the program's: it copies the input at
 * the start, and the result is handed to the call that completes it. */
#include "call.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct held_request {
    redop_request *request;
    rdp_fortran_role role;
    rdp_fortran_reach reach;
    bool is_active;
    char *input, *result; /* from redop_alloc. The same, except on an intercommunicator. */
    char *is_data;        /* for each byte of an element; NULL if the elements have no holes */
} held_request;

static void release(held_request **handle)
{
    held_request *held = *handle;
    if (held->result != held->input)
        redop_dealloc(held->result);
    redop_dealloc(held->input);
    free(held->is_data);
    free(held);
    *handle = NULL;
}

static int no_memory(const char *caller)
{
    return redop_fail(REDOP_ERR_NO_MEMORY, "%s: no memory for the request", caller);
}

/* Has MPI unpack ones into an element of zeros, so that the datatype need not be kept. */
static int find_holes(const rdp_fortran_call *call, held_request *held)
{
    const rdp_fortran_reach *reach = &held->reach;
    MPI_Count size, end = reach->first + reach->true_extent;
    if (MPI_Type_size_x(call->type, &size) != MPI_SUCCESS)
        return redop_fail(REDOP_ERR_TYPE, "%s: datatype is not a valid handle", call->name);
    if (size == end && (size == reach->extent || reach->count == 1))
        return REDOP_SUCCESS;
    if (size > INT_MAX)
        return redop_fail(REDOP_ERR_LIMIT, "%s: an element with holes has over %d bytes",
                          call->name, INT_MAX);
    char *ones = malloc((size_t)size);
    held->is_data = calloc((size_t)end, 1);
    int position = 0, status = ones && held->is_data ? REDOP_SUCCESS : no_memory(call->name);
    if (ones && held->is_data &&
        MPI_Unpack(memset(ones, 1, (size_t)size), (int)size, &position, held->is_data, 1,
                   call->type, MPI_COMM_SELF) != MPI_SUCCESS)
        status = redop_fail(REDOP_ERR_MPI, "%s: MPI cannot unpack the datatype", call->name);
    free(ones);
    return status;
}

static int prepare(const rdp_fortran_call *call, held_request *held)
{
    int inter = 0;
    held->role = (rdp_fortran_role){true, true};
    int status = rdp_fortran_check_comm(call, MPI_Comm_test_inter(call->comm, &inter));
    if (!status && (call->kind == RDP_IREDUCE || call->kind == RDP_REDUCE_INIT))
        status = rdp_fortran_role_at_root(call, &held->role);
    if (!status)
        status = rdp_fortran_measure(call, "an array", call->count, &held->reach);
    if (!status && held->role.receives && held->reach.bytes > 0)
        status = find_holes(call, held);
    if (!status)
        status = redop_alloc(held->reach.bytes, MPI_COMM_SELF, &held->input);
    held->result = held->input;
    if (!status && inter)
        status = redop_alloc(held->reach.bytes, MPI_COMM_SELF, &held->result);
    return status;
}

static int check_array(const char *caller, const char *name, const CFI_cdesc_t *array,
                       const rdp_fortran_reach *reach)
{
    void *in_c;
    if (rdp_fortran_is_sentinel(array, &in_c))
        return redop_fail(REDOP_ERR_ARG,
                          "%s: %s cannot be MPI_IN_PLACE or MPI_BOTTOM: a request copies its input "
                          "at the start, and redop_wait may write to the same array",
                          caller, name);
    return rdp_fortran_check_length(caller, name, array, reach);
}

static int take_input(const char *caller, const held_request *held, const CFI_cdesc_t *send)
{
    if (!held->role.sends)
        return REDOP_SUCCESS;
    int status = check_array(caller, "sendbuf", send, &held->reach);
    if (!status)
        rdp_section_read(send, held->input, held->reach.bytes);
    return status;
}

/* send is NULL for a persistent request. */
int rdp_fortran_request(int kind, const CFI_cdesc_t *send, int64_t count, MPI_Fint type,
                        redop_op *op, int root, MPI_Fint comm, held_request **made)
{
    rdp_fortran_call call = rdp_fortran_call_of(kind, count, type, op, root, comm);
    redop_request *never_made = NULL;
    if (!call.is_sound)
        return rdp_fortran_run(&call, NULL, NULL, &never_made);
    held_request *held = calloc(1, sizeof *held);
    if (!held)
        return rdp_fortran_share_refusal(call, no_memory(call.name));
    held->is_active = send != NULL;
    int status = prepare(&call, held);
    if (!status && send)
        status = take_input(call.name, held, send);
    bool in_place = held->role.receives && held->result == held->input;
    status = status ? rdp_fortran_share_refusal(call, status)
                    : rdp_fortran_run(&call, in_place ? MPI_IN_PLACE : held->input,
                                      held->role.receives ? held->result : NULL, &held->request);
    if (status)
        release(&held);
    else
        *made = held;
    return status;
}

int rdp_fortran_start(held_request *held, const CFI_cdesc_t *send)
{
    /* The C function refuses these, and the input of an active request must stay. */
    if (!held || held->is_active)
        return redop_start(held ? held->request : NULL);
    int status = take_input("redop_start", held, send);
    if (!status)
        status = redop_start(held->request);
    held->is_active = !status;
    return status;
}

static int give_result(const char *caller, const held_request *held, const CFI_cdesc_t *recv)
{
    const rdp_fortran_reach *reach = &held->reach;
    rdp_section out;
    if (!held->is_data) {
        rdp_section_write(recv, held->result, reach->bytes);
        return REDOP_SUCCESS;
    }
    if (!rdp_section_open(recv, reach->bytes, &out))
        return redop_fail(REDOP_ERR_NO_MEMORY, "%s: no memory to make recvbuf contiguous", caller);
    for (MPI_Count i = 0, start = 0; i < reach->count; i++, start += reach->extent)
        for (MPI_Count at = reach->first; at < reach->first + reach->true_extent; at++)
            if (held->is_data[at])
                ((char *)out.data)[start + at] = held->result[start + at];
    rdp_section_close(&out, true);
    return REDOP_SUCCESS;
}

/* redop_test, or redop_wait if `waits`. */
int rdp_fortran_complete(held_request **handle, const CFI_cdesc_t *recv, bool waits, int *done)
{
    const char *caller = waits ? "redop_wait" : "redop_test";
    held_request *held = *handle;
    *done = !held || !held->is_active;
    if (!held || !held->is_active)
        return REDOP_SUCCESS;
    int status =
        held->role.receives ? check_array(caller, "recvbuf", recv, &held->reach) : REDOP_SUCCESS;
    if (status)
        return status;
    status = waits ? redop_wait(&held->request) : redop_test(&held->request, done);
    if (waits)
        *done = !held->request || status != REDOP_ERR_STATE;
    if (!*done)
        return status;
    held->is_active = false;
    if (!status && held->role.receives)
        status = give_result(caller, held, recv);
    if (!held->request)
        release(handle);
    return status;
}

int rdp_fortran_request_free(held_request **handle)
{
    if (!*handle)
        return REDOP_SUCCESS;
    int status = redop_request_free(&(*handle)->request);
    if (!status)
        release(handle);
    return status;
}
