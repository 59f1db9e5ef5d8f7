#include "mpi_calls.h"
#include "support/failure.h"

#if MPI_VERSION < 4 && defined(OPEN_MPI)
#include <mpi-ext.h>
#endif

/* Open MPI 5 has the calls, though it claims only MPI 3. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT_CALL(prefix, name) prefix##_##name
#elif defined(OMPI_HAVE_MPI_EXT_PCOLLREQ)
#define PERSISTENT_CALL(prefix, name) prefix##X_##name
#else
#define PERSISTENT_CALL(prefix, name) NULL
#endif

/* The MPI's functions by one of their two names. */
typedef struct {
    __typeof__(MPI_Reduce) *reduce;
    __typeof__(MPI_Allreduce) *allreduce, *reduce_scatter_block, *scan, *exscan;
    __typeof__(MPI_Reduce_local) *reduce_local;
    __typeof__(MPI_Reduce_scatter) *reduce_scatter;
    __typeof__(MPI_Ireduce) *ireduce;
    __typeof__(MPI_Iallreduce) *iallreduce;
    int (*reduce_init)(const void *, void *, int, MPI_Datatype, MPI_Op, int, MPI_Comm, MPI_Info,
                       MPI_Request *);
    int (*allreduce_init)(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Info,
                          MPI_Request *);
    int (*start)(MPI_Request *), (*request_free)(MPI_Request *);
    __typeof__(MPI_Wait) *wait;
} mpi_names;

#define NAMES(prefix)                                                                              \
    {                                                                                              \
        prefix##_Reduce, prefix##_Allreduce, prefix##_Reduce_scatter_block, prefix##_Scan,         \
            prefix##_Exscan, prefix##_Reduce_local, prefix##_Reduce_scatter, prefix##_Ireduce,     \
            prefix##_Iallreduce, PERSISTENT_CALL(prefix, Reduce_init),                             \
            PERSISTENT_CALL(prefix, Allreduce_init), prefix##_Start, prefix##_Request_free,        \
            prefix##_Wait                                                                          \
    }

static const mpi_names usual_names = NAMES(MPI), profiling_names = NAMES(PMPI);

/* The arguments of one of a contender's collectives. */
typedef struct {
    const void *send;
    void *recv;
    int count;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Request *request;
} arguments;

#define OPERANDS(a) (a).send, (a).recv, (a).count, (a).type, (a).op

static inline arguments field_of(contender *self, size_t fields, size_t field, const void *send,
                                 void *recv, int count)
{
    MPI_Request *request = &self->mpi_requests[field];
    if (fields == 1)
        return (arguments){send, recv, count, self->type, self->mpi_op, request};
    const operation *op = self->chosen->operation;
    size_t offset = field * input_count(&self->call, (size_t)count) * (op->size / fields);
    return (arguments){send == MPI_IN_PLACE ? send : (const char *)send + offset,
                       (char *)recv + offset,
                       count,
                       op->basic,
                       self->field_ops[field],
                       request};
}

static void make_request(const mpi_names *mpi, const contender *self, arguments a)
{
    if (!mpi->reduce_init || !mpi->allreduce_init)
        fail("%s needs an MPI with persistent collectives: try --baseline mpi-blocking "
             "--variants redop-kernel",
             self->name);
    else if (self->call.kind == REDUCE)
        mpi->reduce_init(OPERANDS(a), self->call.root, MPI_COMM_WORLD, MPI_INFO_NULL, a.request);
    else
        mpi->allreduce_init(OPERANDS(a), MPI_COMM_WORLD, MPI_INFO_NULL, a.request);
}

static inline int start_one(const mpi_names *mpi, const contender *self, arguments a)
{
    const collective *call = &self->call;
    if (call->form == PERSISTENT)
        return mpi->start(a.request);
    switch (call->kind) {
    case REDUCE:
        return call->form == BLOCKING
                   ? mpi->reduce(OPERANDS(a), call->root, MPI_COMM_WORLD)
                   : mpi->ireduce(OPERANDS(a), call->root, MPI_COMM_WORLD, a.request);
    case ALLREDUCE:
        return call->form == BLOCKING ? mpi->allreduce(OPERANDS(a), MPI_COMM_WORLD)
                                      : mpi->iallreduce(OPERANDS(a), MPI_COMM_WORLD, a.request);
    case REDUCE_SCATTER_BLOCK:
        return mpi->reduce_scatter_block(OPERANDS(a), MPI_COMM_WORLD);
    case REDUCE_SCATTER:
        return mpi->reduce_scatter(a.send, a.recv, self->blocks, a.type, a.op, MPI_COMM_WORLD);
    case SCAN:
        return mpi->scan(OPERANDS(a), MPI_COMM_WORLD);
    case EXSCAN:
        return mpi->exscan(OPERANDS(a), MPI_COMM_WORLD);
    default:
        return mpi->reduce_local(OPERANDS(a));
    }
}

/* Each gets its own code, so that nothing is looked up while the clock runs. */
#define DEFINE_STEPS(name, mpi, fields)                                                            \
    static void bind_##name(contender *self, const void *send, void *recv, int count)              \
    {                                                                                              \
        for (size_t i = 0; i < fields; i++)                                                        \
            make_request(&mpi, self, field_of(self, fields, i, send, recv, count));                \
    }                                                                                              \
    static void start_##name(contender *self, const void *send, void *recv, int count)             \
    {                                                                                              \
        for (size_t i = 0; i < fields; i++)                                                        \
            start_one(&mpi, self, field_of(self, fields, i, send, recv, count));                   \
    }                                                                                              \
    static void wait_##name(contender *self, void *recv, int count)                                \
    {                                                                                              \
        (void)recv, (void)count;                                                                   \
        for (size_t i = 0; i < fields; i++)                                                        \
            mpi.wait(&self->mpi_requests[i], MPI_STATUS_IGNORE);                                   \
    }                                                                                              \
    static void unbind_##name(contender *self)                                                     \
    {                                                                                              \
        for (size_t i = 0; i < fields; i++)                                                        \
            if (self->mpi_requests[i] != MPI_REQUEST_NULL)                                         \
                mpi.request_free(&self->mpi_requests[i]);                                          \
    }                                                                                              \
    const call_steps name = {start_##name, wait_##name, bind_##name, unbind_##name};

DEFINE_STEPS(mpi_steps, usual_names, 1)
DEFINE_STEPS(pmpi_steps, profiling_names, 1)
DEFINE_STEPS(mpi_steps_by_field, usual_names, MAX_FIELDS)
