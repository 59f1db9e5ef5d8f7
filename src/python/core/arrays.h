/* Arrays over memory that redop has allocated. */
#ifndef RDPY_ARRAYS_H
#define RDPY_ARRAYS_H

#include "api.h"

/* A writable array of bytes. It takes the reference to owner, even if it fails. */
PyObject *rdpy_bytes_of(PyObject *owner, void *start, size_t size);

extern PyMethodDef rdpy_array_functions[];

#endif
