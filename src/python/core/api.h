/* The C interfaces of Python and NumPy, which come before any other header. */
#ifndef RDPY_API_H
#define RDPY_API_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL rdpy_array_api
#define NO_IMPORT_UFUNC
#ifndef RDPY_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

#include <redop.h>
#include <stdbool.h>
#include <stdint.h>

/* Every call into redop or MPI goes through this. Another thread may be inside MPI, holding its
 * locks and running an op that wants the interpreter's. */
#define RDPY_UNLOCKED(statement)                                                                   \
    do {                                                                                           \
        PyThreadState *saved_ = PyEval_SaveThread();                                               \
        statement;                                                                                 \
        PyEval_RestoreThread(saved_);                                                              \
    } while (0)

#endif
