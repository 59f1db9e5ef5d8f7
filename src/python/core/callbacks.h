/* Calls Python from an op: on any thread, with or without the interpreter's lock, and possibly
 * after the interpreter has ended, since mpi4py calls MPI_Finalize only then. */
#ifndef RDPY_CALLBACKS_H
#define RDPY_CALLBACKS_H

#include "api.h"

/* Calls function with copies of the operands, since a traceback may keep them for ever. It gives a
 * buffer: of left_size bytes, which go to out, or of any length if there is an output. */
int rdpy_call(PyObject *function, const void *left, size_t left_size, const void *right,
              size_t right_size, void *out, redop_output *output);

/* Turns an exception that C code has left pending on this thread into the op's failure. */
int rdpy_collect_exception(void);

/* Drops a reference. */
void rdpy_release(void *object);

#endif
