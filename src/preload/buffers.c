#include "preload/buffers.h"
#include "core/vendor.h"
#include "preload/gpu.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64 };

/* A communicator of this rank alone. No other rank or thread takes part in making it. */
static MPI_Comm make_lone(MPI_Comm parent)
{
    MPI_Group all, self;
    int rank;
    MPI_Comm alone = MPI_COMM_NULL;
    PMPI_Comm_rank(parent, &rank);
    PMPI_Comm_group(parent, &all);
    PMPI_Group_incl(all, 1, &rank, &self);
    PMPI_Group_free(&all);
    if (PMPI_Comm_create_group(parent, self, 0, &alone) == MPI_SUCCESS)
        PMPI_Comm_set_errhandler(alone, rdp_errors_return());
    PMPI_Group_free(&self);
    return alone;
}

static int try_alias(const rdp_reduction *call, MPI_Comm alone)
{
    int data = 0;
#ifdef OPEN_MPI
    /* Its allreduce would raise the trial's error on the world, but checks when its reduce does. */
    if (call->collective == RDP_ALLREDUCE || call->collective == RDP_REDUCE)
        return PMPI_Reduce(&data, &data, 1, MPI_INT, MPI_SUM, 0, alone);
#endif
    const int one = 1;
    const MPI_Count large_one = 1;
    rdp_reduction trial = *call;
    trial.root = 0;
    trial.send = trial.recv = &data;
    trial.count = 1;
    trial.counts = call->counts_are_large ? (const void *)&large_one : &one;
    trial.type = MPI_INT;
    trial.op = MPI_SUM;
    trial.comm = alone;
    return call->pass(&trial);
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
    static atomic_int verdicts[RDP_COLLECTIVE_COUNT];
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
    bool is_in_place = call->send == MPI_IN_PLACE && call->collective != RDP_REDUCE;
    if (!rdp_results_of(call, record->rank))
        return is_buffer(is_in_place ? call->recv : call->send, layout);
    return is_buffer(call->recv, layout) &&
           (call->send == MPI_IN_PLACE || is_buffer(call->send, layout)) &&
           (call->send != call->recv || mpi_allows_alias(call));
}

static rdp_reach reach_of(const void *buffer, const rdp_layout *layout, size_t count,
                          bool host_only)
{
    rdp_reach made = {0};
    if (count == 0)
        return made;
    made.bytes = rdp_layout_span(layout, count, &made.offset);
    made.start = rdp_displace(buffer, made.offset);
    made.on_device = !host_only && rdp_is_cuda_memory(made.start);
    return made;
}

static bool overlap(const rdp_reach *a, const rdp_reach *b)
{
    uintptr_t distance = (uintptr_t)a->start - (uintptr_t)b->start;
    return a->bytes && b->bytes && (distance < b->bytes || -distance < a->bytes);
}

/* A copy is aligned as the original is. */
static char *start_of_copy(const rdp_reach *data)
{
    return data->copy + ((uintptr_t)data->start - (uintptr_t)data->copy) % ALIGNMENT;
}

/* Returns an MPI class. *buffer then stands for the copy. */
static __attribute__((noinline)) int copy_in(rdp_reach *data, void **buffer)
{
    data->copy = malloc(data->bytes + ALIGNMENT);
    if (!data->copy)
        return MPI_ERR_NO_MEM;
    char *start = start_of_copy(data);
    *buffer = rdp_displace(start, -data->offset);
    if (data->on_device)
        return rdp_cuda_memory_copy(start, data->start, data->bytes, data->start) ? MPI_SUCCESS
                                                                                  : MPI_ERR_BUFFER;
    memcpy(start, data->start, data->bytes);
    return MPI_SUCCESS;
}

int rdp_copies_open(rdp_copies *copies, const rdp_record *record, rdp_reduction *call,
                    const rdp_layout *layout, const rdp_method *method)
{
    size_t inputs = rdp_inputs_of(call, record->size), results = rdp_results_of(call, record->rank);
    if (call->send == call->recv && results > 0)
        call->send = MPI_IN_PLACE;
    bool in_place = call->send == MPI_IN_PLACE;
    rdp_reach *in = &copies->in, *out = &copies->out;
    *in = reach_of(call->send, layout, in_place ? 0 : inputs, record->host_only);
    *out = reach_of(call->recv, layout, in_place ? inputs : results, record->host_only);
    /* Such elements may lie between each other, with holes that cannot be read. */
    bool may_overlap = method->element.form == RDP_PACKED;
    int failure = MPI_SUCCESS;
    if (in->on_device || (!may_overlap && overlap(in, out))) {
        void *send = NULL;
        failure = copy_in(in, &send);
        call->send = send;
    }
    /* Whatever the reduction does not write must go back as it was. */
    return !failure && out->on_device ? copy_in(out, &call->recv) : failure;
}

int rdp_copies_close(rdp_copies *copies, int outcome)
{
    const rdp_reach *out = &copies->out;
    if (!outcome && out->on_device &&
        !rdp_cuda_memory_copy(out->start, start_of_copy(out), out->bytes, out->start))
        outcome = MPI_ERR_BUFFER;
    if (copies->in.copy || out->copy) {
        free(copies->in.copy);
        free(out->copy);
    }
    return outcome;
}

static __attribute__((noinline)) int run_on_copies(const rdp_record *record,
                                                   const rdp_reduction *call,
                                                   const rdp_layout *layout,
                                                   const rdp_method *method)
{
    rdp_copies copies;
    rdp_reduction on_host = *call;
    int failure = rdp_copies_open(&copies, record, &on_host, layout, method);
    int raised = failure ? MPI_SUCCESS : rdp_engine_run(record->team, &on_host, method);
    int outcome = rdp_copies_close(&copies, failure ? failure : raised);
    return outcome && !raised ? rdp_raise_on(call->comm, outcome) : outcome;
}

/* A quick look, which suffices for most calls. */
static bool needs_no_copy(const rdp_record *record, const rdp_reduction *call,
                          const rdp_layout *layout)
{
    if (!record->host_only && rdp_cuda_may_be_loaded())
        return false;
    ptrdiff_t offset;
    size_t bytes = rdp_layout_span(layout, rdp_inputs_of(call, record->size), &offset);
    uintptr_t distance = (uintptr_t)call->send - (uintptr_t)call->recv;
    return call->send == MPI_IN_PLACE || (distance >= bytes && -distance >= bytes);
}

int rdp_run_on_host(const rdp_record *record, const rdp_reduction *call, const rdp_layout *layout,
                    const rdp_method *method)
{
    return needs_no_copy(record, call, layout) ? rdp_engine_run(record->team, call, method)
                                               : run_on_copies(record, call, layout, method);
}
