#include "requests.h"
#include "bridge.h"
#include "collectives.h"

/* A request is a capsule around a place for the pointer, which redop sets to NULL in the end. */
static void free_place(PyObject *capsule)
{
    free(PyCapsule_GetPointer(capsule, "redop_request"));
}

/* A root of -1 is all. */
static PyObject *create(PyObject *module, PyObject *arguments)
{
    (void)module;
    rdpy_handle *handle;
    void *send, *recv;
    Py_ssize_t count;
    int persists, root, status;
    MPI_Comm comm;
    if (!PyArg_ParseTuple(arguments, "pO!O&O&niO&", &persists, &rdpy_handle_type, &handle,
                          rdpy_to_address, &send, rdpy_to_address, &recv, &count, &root,
                          rdpy_to_comm, &comm))
        return NULL;
    redop_request **place = calloc(1, sizeof(redop_request *));
    PyObject *request = place ? PyCapsule_New(place, "redop_request", free_place) : NULL;
    if (!request) {
        free(place);
        return PyErr_NoMemory();
    }
    rdpy_handle_sweep();
    if (root < 0)
        RDPY_UNLOCKED(status = (persists ? redop_allreduce_init : redop_iallreduce)(
                          send, recv, count, handle->type, handle->op, comm, place));
    else
        RDPY_UNLOCKED(status = (persists ? redop_reduce_init : redop_ireduce)(
                          send, recv, count, handle->type, handle->op, root, comm, place));
    if (!status)
        return request;
    Py_DECREF(request);
    return rdpy_raise(status);
}

static PyObject *apply(int (*function)(redop_request **), PyObject *request)
{
    redop_request **place = PyCapsule_GetPointer(request, "redop_request");
    if (!place)
        return NULL;
    int status;
    RDPY_UNLOCKED(status = function(place));
    return rdpy_outcome(status);
}

static int start_at(redop_request **place)
{
    return redop_start(*place);
}

static PyObject *start(PyObject *module, PyObject *request)
{
    (void)module;
    return apply(start_at, request);
}

static PyObject *wait_for(PyObject *module, PyObject *request)
{
    (void)module;
    return apply(redop_wait, request);
}

static PyObject *free_request(PyObject *module, PyObject *request)
{
    (void)module;
    return apply(redop_request_free, request);
}

static PyObject *test(PyObject *module, PyObject *request)
{
    (void)module;
    redop_request **place = PyCapsule_GetPointer(request, "redop_request");
    if (!place)
        return NULL;
    int status, done = 0;
    RDPY_UNLOCKED(status = redop_test(place, &done));
    return status ? rdpy_raise(status) : PyBool_FromLong(done);
}

PyMethodDef rdpy_request_functions[] = {
    {"create_request", create, METH_VARARGS, NULL},
    {"start", start, METH_O, NULL},
    {"wait", wait_for, METH_O, NULL},
    {"test", test, METH_O, NULL},
    {"free_request", free_request, METH_O, NULL},
    {0},
};
