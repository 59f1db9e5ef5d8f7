/* mpi4py's handles, and redop's errors as exceptions. */
#ifndef RDPY_BRIDGE_H
#define RDPY_BRIDGE_H

#include "api.h"

/* From the table that mpi4py's own header reads. Finding them at run time suits every release. */
extern struct rdpy_mpi4py {
    MPI_Comm *(*comm)(PyObject *);
    MPI_Op *(*op)(PyObject *);
    MPI_Datatype *(*type)(PyObject *);
    PyObject *(*new_op)(MPI_Op);
    PyObject *(*new_type)(MPI_Datatype);
    PyObject *intracomm, *world, *sum;
} rdpy_mpi4py;

/* Calls nothing of MPI's, which may be the wrong one. False with an exception set. */
bool rdpy_bridge_open(void);

/* An O& converter to an MPI_Comm. */
int rdpy_to_comm(PyObject *object, void *comm);

/* Raises the exception for this thread's last failure, and returns NULL. */
PyObject *rdpy_raise(int status);

/* None, or rdpy_raise. */
PyObject *rdpy_outcome(int status);

extern PyMethodDef rdpy_bridge_functions[];

#endif
