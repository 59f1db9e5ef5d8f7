/* A variant is one way to do the reduction, and a contender is a variant in a run. */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include "command_line/options.h"
#include "devices/memory.h"

enum { MERGE_ROOMS = 3 };

typedef struct contender contender;

typedef void call_fn(contender *self, const void *send, void *recv, int count);

/* How a variant makes a call. One that is always blocking has only start. */
typedef struct {
    call_fn *start; /* all of a blocking call */
    void (*wait)(contender *self, void *recv, int count);
    call_fn *bind; /* makes a persistent request */
    void (*unbind)(contender *self);
} call_steps;

/* What a variant leaves in its receive buffer. */
typedef enum {
    REDUCED,
    REDUCED_BY_FIELD,  /* a record's fields, as one array after another */
    COPIED,            /* its own input */
    COPIED_AND_A_HALF, /* the same, of 1.5 times the size: the memory traffic of one combine */
    EXACT_TOTAL,
    ROUNDED_TOTAL,
    MERGED /* nothing: the contender has the result */
} outcome;

/* Values of --device. */
enum { CPU = 1 << REDOP_DEVICE_CPU, CUDA = 1 << REDOP_DEVICE_CUDA, MIC = 1 << REDOP_DEVICE_MIC };

typedef struct {
    const char *name, *summary;
    const char *(*obstacle)(const options *chosen); /* why it does not fit a run, or NULL */
    bool (*open)(contender *self);                  /* makes its op; may be NULL */
    const call_steps *steps;
    const memory_kind *memory;
    const memory_kind *scratch; /* for a copy of each buffer; may be NULL */
    outcome outcome;
    unsigned usual;    /* where it runs by default, if it fits */
    unsigned baseline; /* where it is the default baseline, if it is the first that fits */
    bool blocks;       /* even where the run's collective has a request */
    bool other_build;
    bool is_detail;
} variant;

struct contender {
    const char *name;
    const variant *variant;
    const options *chosen;
    collective call;
    const library *redop;
    MPI_Datatype type;
    MPI_Op mpi_op;
    bool owns_type, owns_mpi_op;
    redop_op *op;
    MPI_Op field_ops[MAX_FIELDS];
    void *scratch_send, *scratch_recv;
    int *blocks; /* each rank's part of the result, as the MPI and as redop count it */
    MPI_Count *long_blocks;
    MPI_Request mpi_requests[MAX_FIELDS];
    redop_request *request;
    const void *merged;
    size_t merged_bytes;
    void *rooms[MERGE_ROOMS]; /* from malloc */
    size_t room_bytes;
};

/* Collective. Makes its datatype and its op. */
bool open_contender(contender *self);
void close_contender(contender *self);

/* Collective. Readies it for calls of count elements; persistent ones must use these buffers. */
void bind_contender(contender *self, const void *send, void *recv, int count);
void unbind_contender(contender *self);

static inline void start_call(contender *self, const void *send, void *recv, int count)
{
    self->variant->steps->start(self, send, recv, count);
}

static inline void finish_call(contender *self, void *recv, int count)
{
    if (self->call.form != BLOCKING)
        self->variant->steps->wait(self, recv, count);
}

#endif
