/* A variant is one way to do the reduction, and a contender is a variant in a run. */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include "command_line/options.h"
#include "devices/memory.h"

typedef struct contender contender;

/* What a variant leaves in its receive buffer. */
typedef enum {
    REDUCED,
    REDUCED_BY_FIELD,  /* a record's fields, as one array after another */
    COPIED,            /* its own input */
    COPIED_AND_A_HALF, /* the same, of 1.5 times the size: the memory traffic of one combine */
    EXACT_TOTAL,
    ROUNDED_TOTAL
} outcome;

/* Values of --device. */
enum { CPU = 1 << REDOP_DEVICE_CPU, CUDA = 1 << REDOP_DEVICE_CUDA, MIC = 1 << REDOP_DEVICE_MIC };

typedef struct {
    const char *name, *summary;
    const char *(*obstacle)(const options *chosen); /* why it does not fit a run, or NULL */
    bool (*open)(contender *self);                  /* makes its op; may be NULL */
    void (*call)(const contender *self, const void *send, void *recv, int count);
    const memory_kind *memory;
    const memory_kind *scratch; /* for a copy of each buffer; may be NULL */
    outcome outcome;
    unsigned usual;    /* where it runs by default, if it fits */
    unsigned baseline; /* where it is the default baseline, if it is the first that fits */
} variant;

struct contender {
    const char *name;
    const variant *variant;
    const options *chosen;
    MPI_Datatype type;
    MPI_Op mpi_op;
    bool owns_type, owns_mpi_op;
    redop_op *op;
    MPI_Op field_ops[MAX_FIELDS];
    void *scratch_send, *scratch_recv;
};

#endif
