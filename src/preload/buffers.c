#include "preload/buffers.h"
#include "preload/gpu.h"

#include <stdlib.h>
#include <string.h>

/* A communicator of this rank alone. No other rank or thread takes part in making it. */
static MPI_Comm make_lone(MPI_Comm parent)
{
    MPI_Group self;
    MPI_Comm alone = MPI_COMM_NULL;
    PMPI_Comm_group(MPI_COMM_SELF, &self);
    if (PMPI_Comm_create_group(parent, self, 0, &alone) == MPI_SUCCESS)
        PMPI_Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
    PMPI_Group_free(&self);
    return alone;
}

static int try_alias(const rdp_reduction *call, MPI_Comm alone)
{
    int data = 0;
#ifdef OPEN_MPI
    /* Its allreduce would raise the trial's error on the world, but checks when its reduce does. */
    if (call->collective == RDP_ALLREDUCE)
        return PMPI_Reduce(&data, &data, 1, MPI_INT, MPI_SUM, 0, alone);
#endif
    return call->pass(
        &(rdp_reduction){call->collective, 0, &data, &data, 1, MPI_INT, MPI_SUM, alone, NULL});
}

/* MPI forbids send == recv, but the MPIs let some such calls pass, and programs rely on that. A
 * trial on a communicator of one rank tells, without this rank leaving the others' path. */
static bool mpi_allows_alias(const rdp_reduction *call)
{
#ifdef OPEN_MPI
    if (call->collective == RDP_ALLREDUCE && (call->count == 1 || call->send == MPI_BOTTOM))
        return true;
#endif
    enum { UNKNOWN, ALLOWED, REFUSED };
    static atomic_int verdicts[RDP_TAKEN_COUNT];
    if (verdicts[call->collective] == UNKNOWN) {
        MPI_Comm alone = make_lone(call->comm);
        if (alone == MPI_COMM_NULL)
            return true;
        verdicts[call->collective] = try_alias(call, alone) == MPI_SUCCESS ? ALLOWED : REFUSED;
        PMPI_Comm_free(&alone);
    }
    return verdicts[call->collective] == ALLOWED;
}

/* NULL is MPI_BOTTOM, under a datatype of addresses. */
static bool is_buffer(const void *buffer, const rdp_layout *layout)
{
    return buffer != MPI_IN_PLACE && (buffer || layout->first != 0);
}

bool rdp_buffers_are_usable(const rdp_record *record, const rdp_reduction *call,
                            const rdp_layout *layout)
{
    if (!rdp_gives_result(call, record->rank))
        return is_buffer(call->send, layout);
    return is_buffer(call->recv, layout) &&
           (call->send == MPI_IN_PLACE || is_buffer(call->send, layout)) &&
           (call->send != call->recv || mpi_allows_alias(call));
}

int rdp_run_method(rdp_team *context, const rdp_reduction *call, const void *method)
{
    return rdp_engine_run(context, call, method);
}

/* From the first byte of a buffer's data to its last. */
typedef struct span {
    char *start;
    size_t bytes; /* 0 if the call does not use the buffer */
    ptrdiff_t offset;
    bool on_device;
    char *copy;
} span;

static span span_of(const void *buffer, const rdp_layout *layout, size_t count, bool host_only)
{
    span made = {0};
    if (count == 0)
        return made;
    made.bytes = rdp_layout_span(layout, count, &made.offset);
    made.start = rdp_displace(buffer, made.offset);
    made.on_device = !host_only && rdp_is_cuda_memory(made.start);
    return made;
}

static bool overlap(const span *a, const span *b)
{
    uintptr_t distance = (uintptr_t)a->start - (uintptr_t)b->start;
    return a->bytes && b->bytes && (distance < b->bytes || -distance < a->bytes);
}

/* Returns an MPI class. *buffer then stands for the copy, which is aligned as the original is. */
static int copy_in(span *data, char **buffer)
{
    enum { ALIGNMENT = 64 };
    data->copy = malloc(data->bytes + ALIGNMENT);
    if (!data->copy)
        return MPI_ERR_NO_MEM;
    char *start = data->copy + ((uintptr_t)data->start - (uintptr_t)data->copy) % ALIGNMENT;
    *buffer = rdp_displace(start, -data->offset);
    if (data->on_device)
        return rdp_cuda_memory_copy(start, data->start, data->bytes, data->start) ? MPI_SUCCESS
                                                                                  : MPI_ERR_BUFFER;
    memcpy(start, data->start, data->bytes);
    return MPI_SUCCESS;
}

static __attribute__((noinline)) int run_on_copies(rdp_team *context, rdp_reduction call, span in,
                                                   span out, rdp_run_fn *run, const void *data)
{
    char *send = (char *)call.send, *recv = call.recv;
    int failure = in.on_device || overlap(&in, &out) ? copy_in(&in, &send) : MPI_SUCCESS;
    /* Whatever the reduction does not write must go back as it was. */
    if (!failure && out.on_device)
        failure = copy_in(&out, &recv);
    call.send = send;
    call.recv = recv;
    int code = failure ? failure : run(context, &call, data);
    if (!code && out.on_device &&
        !rdp_cuda_memory_copy(out.start, rdp_displace(recv, out.offset), out.bytes, out.start))
        failure = MPI_ERR_BUFFER;
    free(in.copy);
    free(out.copy);
    return failure ? rdp_raise_on(call.comm, failure) : code;
}

int rdp_run_on_host(const rdp_record *record, const rdp_reduction *call, const rdp_layout *layout,
                    bool may_overlap, rdp_run_fn *run, const void *data)
{
    size_t inputs = (size_t)call->count * rdp_input_blocks(call, record->size);
    size_t results = rdp_gives_result(call, record->rank) ? (size_t)call->count : 0;
    bool in_place = call->send == MPI_IN_PLACE;
    span in = span_of(call->send, layout, in_place ? 0 : inputs, record->host_only);
    span out = span_of(call->recv, layout, in_place ? inputs : results, record->host_only);
    if (in.on_device || out.on_device || (!may_overlap && overlap(&in, &out)))
        return run_on_copies(record->context, *call, in, out, run, data);
    return run(record->context, call, data);
}
