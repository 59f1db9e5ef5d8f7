/* A redop_op for one dtype, as a Python object. */
#ifndef RDPY_HANDLE_H
#define RDPY_HANDLE_H

#include "api.h"

typedef struct rdpy_handle {
    PyObject_HEAD redop_op *op;
    MPI_Datatype type;
    size_t size;     /* of an element */
    uint64_t tag;    /* stands for the op and the dtype, alike on every rank */
    PyObject *dtype; /* NULL unless an element is one item of an array */
} rdpy_handle;

extern PyTypeObject rdpy_handle_type;

/* Takes over an op that was made with this status. type is MPI_DATATYPE_NULL for the op's own. */
PyObject *rdpy_handle_new(int status, redop_op *op, MPI_Datatype type);

/* A handle may die on any thread, even inside MPI's progress, where no op may be freed. This frees
 * the ops of those that have. */
void rdpy_handle_sweep(void);

#endif
