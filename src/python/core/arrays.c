#include "arrays.h"
#include "bridge.h"

PyObject *rdpy_bytes_of(PyObject *owner, void *start, size_t size)
{
    npy_intp length = (npy_intp)size;
    PyObject *array = PyArray_SimpleNewFromData(1, &length, NPY_UINT8, start);
    if (!array)
        Py_DECREF(owner);
    else if (PyArray_SetBaseObject((PyArrayObject *)array, owner) < 0)
        Py_CLEAR(array);
    return array;
}

static void deallocate(PyObject *capsule)
{
    redop_dealloc(PyCapsule_GetPointer(capsule, "redop_alloc"));
}

static PyObject *allocate(PyObject *module, PyObject *arguments)
{
    (void)module;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "n", &size))
        return NULL;
    void *start = NULL;
    int status;
    RDPY_UNLOCKED(status = redop_alloc((size_t)size, MPI_COMM_SELF, &start));
    if (status)
        return rdpy_raise(status);
    PyObject *owner = PyCapsule_New(start, "redop_alloc", deallocate);
    if (!owner) {
        redop_dealloc(start);
        return NULL;
    }
    return rdpy_bytes_of(owner, start, (size_t)size);
}

PyMethodDef rdpy_array_functions[] = {{"allocate", allocate, METH_VARARGS, NULL}, {0}};
