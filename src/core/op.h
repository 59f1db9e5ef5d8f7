/* The op object. */
#ifndef RDP_OP_H
#define RDP_OP_H

#include "core/error.h"
#include "core/list.h"
#include "trampoline.h"

#include <stdatomic.h>
#include <stdint.h>

/* Where an op combines. The tables are in src/devices. */
typedef struct rdp_device {
    /* inout = in (op) inout, complete on return. Checks the datatype; returns a redop code. */
    int (*apply)(const redop_op *op, const void *in, void *inout, size_t count, MPI_Datatype type);
    /* Releases op->binding. NULL if there is none. MPI may no longer take calls. */
    void (*detach)(redop_op *op);
} rdp_device;

/* How a merge op's values are sorted. */
typedef struct rdp_keys {
    size_t entry_size; /* 0 if they are not */
    uint64_t bias;     /* makes a key's order that of an unsigned number */
} rdp_keys;

struct redop_op {
    const rdp_device *device;    /* NULL to call fn on the operands as they are */
    struct rdp_binding *binding; /* the accelerator in use; NULL on the CPU */
    struct rdp_kernel *kernel;   /* NULL unless this is a kernel op; the same as data */
    redop_fn *fn;                /* NULL for a kernel op */
    redop_merge_fn *merge;       /* NULL unless this is a merge op, whose fn only fails */
    rdp_keys keys;
    void *data;
    void (*free_data)(void *);
    bool commutes;
    bool is_pure;
    bool wraps;     /* mpi_op is the program's */
    bool owns_type; /* type is not a predefined one */
    MPI_Op mpi_op;
    MPI_Datatype type;

    /* For lifetime.c and retired.c. */
    rdp_trampoline trampoline;
    void *objects[2];
    rdp_link link;
    redop_op *next_in_bucket;
    int index;
    atomic_int holds; /* owners besides the first */
    bool ended;       /* MPI's end has released all but this struct */
};

/* Makes an op, and its MPI_Op unless it wraps one. model has the fields above the trampoline, and
 * code is an address in what the op will call. After a failure all of it is still the caller's. */
int rdp_op_create(const redop_op *model, uintptr_t code, redop_op **op);

/* The checks that open every function that makes an op, or takes one. */
int rdp_op_check_create(const char *caller, unsigned flags, redop_op *const *op);
int rdp_op_check(const char *caller, const redop_op *op);

/* The error for an op that has ended, once MPI has started again. */
int rdp_op_refuse_ended(const char *caller);

/* The error for a merge op where one for elements of a fixed size is needed. */
int rdp_op_refuse_merge(const char *caller);

/* Runs a closure's or wrapped op's function, on host memory. */
static inline int rdp_op_call(const redop_op *op, const void *in, void *inout, size_t count,
                              MPI_Datatype type)
{
    int result = op->fn(in, inout, count, type, op->data);
    if (result == 0 || op->wraps)
        return result;
    return rdp_function_failure(result);
}

/* inout = in (op) inout, wherever the op combines. */
static inline int rdp_op_apply(const redop_op *op, const void *in, void *inout, size_t count,
                               MPI_Datatype type)
{
    return op->device ? op->device->apply(op, in, inout, count, type)
                      : rdp_op_call(op, in, inout, count, type);
}

#endif
