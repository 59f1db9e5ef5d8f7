#include "coll/engine/delegate.h"
#include "coll/team/private_comm.h"
#include "coll/transport/insist.h"
#include "core/progress.h"
#include "core/runtime.h"

#include <stdlib.h>

/* MPIs overflow inside on more bytes than this in one call. */
enum { PIECE_BYTES = 1 << 30, BUCKET_BITS = 10, ATTEMPTS = 4 };

/* One MPI_Op serves every delegate, and tells them apart by their datatypes. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rdp_delegate *buckets[1 << BUCKET_BITS];
static _Atomic(MPI_Op) ops[2] = {MPI_OP_NULL, MPI_OP_NULL};

static rdp_delegate **link_to(MPI_Datatype type, unsigned life)
{
    rdp_delegate **link = &buckets[rdp_mix(0, (uint64_t)(uintptr_t)type) >> (64 - BUCKET_BITS)];
    while (*link && ((*link)->type != type || (*link)->life != life))
        link = &(*link)->next_in_bucket;
    return link;
}

static void combine(void *in, void *inout, int *count, MPI_Datatype *type)
{
    pthread_mutex_lock(&lock);
    rdp_delegate *delegate = *link_to(*type, rdp_mpi_life());
    pthread_mutex_unlock(&lock);
    rdp_progress_forbid();
    pthread_mutex_lock(&delegate->combining);
    rdp_records_combine(&delegate->records, in, inout, (size_t)*count);
    pthread_mutex_unlock(&delegate->combining);
    rdp_progress_allow();
}

static void free_ops(void)
{
    for (int i = 0; i < 2; i++) {
        MPI_Op op = atomic_exchange(&ops[i], MPI_OP_NULL);
        if (op != MPI_OP_NULL && rdp_mpi_usable())
            PMPI_Op_free(&op);
    }
}

static int find_op(bool commutes, MPI_Op *op)
{
    if (ops[commutes] == MPI_OP_NULL) {
        MPI_Op made, none = MPI_OP_NULL;
        int status = RDP_MPI_INSIST(PMPI_Op_create, combine, commutes, &made);
        if (status)
            return status;
        if (!atomic_compare_exchange_strong(&ops[commutes], &none, made))
            PMPI_Op_free(&made);
        rdp_at_finalize(RDP_STAGE_OPS, free_ops);
    }
    *op = ops[commutes];
    return REDOP_SUCCESS;
}

static size_t piece_length(const rdp_delegate *delegate)
{
    return delegate->is_inter ? INT32_MAX : rdp_max(PIECE_BYTES / delegate->records.bytes, 1);
}

int rdp_delegate_open(rdp_delegate *delegate, rdp_job *job, const rdp_team *team, MPI_Comm comm)
{
    *delegate = (rdp_delegate){.type = MPI_DATATYPE_NULL,
                               .comm = comm,
                               .life = rdp_mpi_life(),
                               .is_inter = team->inter,
                               .combining = PTHREAD_MUTEX_INITIALIZER};
    rdp_records *records = &delegate->records;
    int status = rdp_records_open(records, job, team);
    if (!status)
        status = find_op(job->shape.commutes, &delegate->op);
    MPI_Datatype type;
    if (!status)
        status = RDP_MPI_INSIST(MPI_Type_contiguous, (int)records->bytes, MPI_BYTE, &type);
    if (status)
        return status;
    status = RDP_MPI_INSIST(MPI_Type_commit, &type);
    delegate->type = type;
    pthread_mutex_lock(&lock);
    *link_to(type, delegate->life) = delegate;
    pthread_mutex_unlock(&lock);

    size_t pieces =
        rdp_max(rdp_divide_up(rdp_records_in_block(records, 0), piece_length(delegate)), 1);
    delegate->requests = malloc(pieces * sizeof(MPI_Request));
    if (!delegate->requests)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory for a request");
    for (; (size_t)delegate->piece_count < pieces; delegate->piece_count++)
        delegate->requests[delegate->piece_count] = MPI_REQUEST_NULL;
    return status;
}

void rdp_delegate_close(rdp_delegate *delegate)
{
    bool usable = delegate->life == rdp_mpi_life() && rdp_mpi_usable();
    for (int i = 0; i < delegate->piece_count && delegate->is_persistent && usable; i++)
        if (delegate->requests[i] != MPI_REQUEST_NULL)
            PMPI_Request_free(&delegate->requests[i]);
    if (delegate->owns_comm && usable)
        PMPI_Comm_free(&delegate->comm);
    if (delegate->type != MPI_DATATYPE_NULL) {
        pthread_mutex_lock(&lock);
        *link_to(delegate->type, delegate->life) = delegate->next_in_bucket;
        pthread_mutex_unlock(&lock);
        if (usable)
            PMPI_Type_free(&delegate->type);
    }
    free(delegate->requests);
    rdp_records_close(&delegate->records);
}

/* The arguments of one call of the MPI's. */
struct piece {
    const void *send;
    void *recv;
    int count;
};

/* Of the records of a block that starts at record `first` of the input. */
static struct piece piece_at(const rdp_delegate *delegate, size_t first, size_t count, size_t index)
{
    const rdp_records *records = &delegate->records;
    size_t done = index * piece_length(delegate);
    return (struct piece){
        records->in == records->out
            ? MPI_IN_PLACE
            : rdp_displace(records->in, (ptrdiff_t)((first + done) * records->bytes)),
        rdp_displace(records->out, (ptrdiff_t)(done * records->bytes)),
        (int)rdp_min(piece_length(delegate), count - done)};
}

static int run_piece(const rdp_delegate *delegate, struct piece piece, rdp_collective collective,
                     int root)
{
#define WITH_PIECE(function, ...)                                                                  \
    RDP_MPI(function, piece.send, piece.recv, piece.count, delegate->type, delegate->op,           \
            __VA_ARGS__)
    switch (collective) {
    case RDP_REDUCE:
        return WITH_PIECE(PMPI_Reduce, root, delegate->comm);
    case RDP_ALLREDUCE:
        return WITH_PIECE(PMPI_Allreduce, delegate->comm);
    case RDP_SCAN:
        return WITH_PIECE(PMPI_Scan, delegate->comm);
    case RDP_EXSCAN:
        return WITH_PIECE(PMPI_Exscan, delegate->comm);
    default:
        return WITH_PIECE(PMPI_Reduce_scatter_block, delegate->comm);
    }
}

/* The other ranks go on to the next piece whatever happened here, so this one does too. */
static void keep_first(int *status, int latest)
{
    *status = *status ? *status : latest;
}

/* A scatter cannot be cut into pieces, so a long one is a reduce to each rank in turn. */
static int scatter_by_reducing(const rdp_delegate *delegate)
{
    int status = REDOP_SUCCESS;
    size_t first = 0;
    for (int root = 0; root < delegate->records.blocks; root++) {
        size_t count = rdp_records_in_block(&delegate->records, root);
        for (size_t index = 0; index * piece_length(delegate) < count; index++)
            keep_first(&status, run_piece(delegate, piece_at(delegate, first, count, index),
                                          RDP_REDUCE, root));
        first += count;
    }
    return status;
}

static int scatter_unevenly(const rdp_delegate *delegate)
{
    const rdp_records *records = &delegate->records;
    int *counts = malloc((size_t)records->blocks * sizeof *counts);
    if (!counts)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory for the ranks' counts");
    for (int block = 0; block < records->blocks; block++)
        counts[block] = (int)rdp_records_in_block(records, block);
    int status = RDP_MPI(PMPI_Reduce_scatter, records->in, records->out, counts, delegate->type,
                         delegate->op, delegate->comm);
    free(counts);
    return status;
}

static struct piece own_piece(const rdp_delegate *delegate, int index)
{
    return piece_at(delegate, 0, rdp_records_in_block(&delegate->records, 0), (size_t)index);
}

void rdp_delegate_run(rdp_delegate *delegate)
{
    rdp_records *records = &delegate->records;
    const rdp_shape *shape = &records->job->shape;
    int status = REDOP_SUCCESS;
    rdp_records_fill(records);
    if (rdp_scatters(shape->collective) && records->in_count > piece_length(delegate))
        status = scatter_by_reducing(delegate);
    else if (shape->starts)
        status = scatter_unevenly(delegate);
    else
        for (int index = 0; index < delegate->piece_count; index++)
            keep_first(&status, run_piece(delegate, own_piece(delegate, index), shape->collective,
                                          shape->root));
    rdp_note(&records->job->combiner, status);
    rdp_records_store(records);
}

static int start_piece(rdp_delegate *delegate, int index)
{
    const rdp_shape *shape = &delegate->records.job->shape;
    struct piece piece = own_piece(delegate, index);
    MPI_Request *request = &delegate->requests[index];
    if (delegate->is_persistent)
        return RDP_MPI_INSIST(PMPI_Start, request);
    return shape->collective == RDP_REDUCE
               ? WITH_PIECE(PMPI_Ireduce, shape->root, delegate->comm, request)
               : WITH_PIECE(PMPI_Iallreduce, delegate->comm, request);
}

void rdp_delegate_note(rdp_delegate *delegate, int status)
{
    if (!status)
        return;
    pthread_mutex_lock(&delegate->combining);
    rdp_note(&delegate->records.job->combiner, status);
    pthread_mutex_unlock(&delegate->combining);
}

void rdp_delegate_start(rdp_delegate *delegate)
{
    rdp_records_fill(&delegate->records);
    delegate->failed_tests = 0;
    int status = REDOP_SUCCESS;
    for (delegate->started = 0; delegate->started < delegate->piece_count; delegate->started++) {
        keep_first(&status, start_piece(delegate, delegate->started));
        /* MPICH's test never finds a persistent collective complete that has not been started. */
        if (status && delegate->is_persistent)
            break;
    }
    rdp_delegate_note(delegate, status);
}

bool rdp_delegate_test(rdp_delegate *delegate)
{
    /* A request that failed may still be using the records, so it is tested again. */
    for (int index = 0; index < delegate->started; index++) {
        int done = 0,
            status = RDP_MPI(PMPI_Test, &delegate->requests[index], &done, MPI_STATUS_IGNORE);
        rdp_delegate_note(delegate, status);
        if (!done && (!status || ++delegate->failed_tests < ATTEMPTS))
            return false;
    }
    rdp_records_store(&delegate->records);
    return true;
}

int rdp_delegate_persist(rdp_delegate *delegate)
{
#if MPI_VERSION >= 4
    const rdp_shape *shape = &delegate->records.job->shape;
    int status = REDOP_SUCCESS;
    delegate->is_persistent = true;
    for (int index = 0; index < delegate->piece_count; index++) {
        struct piece piece = own_piece(delegate, index);
        MPI_Request *request = &delegate->requests[index];
        keep_first(
            &status,
            shape->collective == RDP_REDUCE
                ? WITH_PIECE(PMPI_Reduce_init, shape->root, delegate->comm, MPI_INFO_NULL, request)
                : WITH_PIECE(PMPI_Allreduce_init, delegate->comm, MPI_INFO_NULL, request));
    }
    return status;
#else
    delegate->comm = rdp_private_comm(delegate->comm);
    delegate->owns_comm = delegate->comm != MPI_COMM_NULL;
    return delegate->owns_comm ? REDOP_SUCCESS
                               : RDP_FAIL(REDOP_ERR_LIMIT, "the MPI has no communicator left for a "
                                                           "persistent request: free some");
#endif
}
