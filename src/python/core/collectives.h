/* The blocking collectives, on addresses that the Python side has checked. */
#ifndef RDPY_COLLECTIVES_H
#define RDPY_COLLECTIVES_H

#include "handle.h"

/* The tag of an allreduce, for an array of this shape. */
uint64_t rdpy_tag_of(const rdpy_handle *handle, int dimensions, const npy_intp *shape);

/* An O& converter from an int to an address. None is MPI_IN_PLACE. */
int rdpy_to_address(PyObject *object, void *address);

extern PyMethodDef rdpy_collective_functions[];

#endif
