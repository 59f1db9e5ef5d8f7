#include "collectives.h"
#include "agreement.h"
#include "arrays.h"
#include "bridge.h"

uint64_t rdpy_tag_of(const rdpy_handle *handle, int dimensions, const npy_intp *shape)
{
    uint64_t tag = rdpy_mix(handle->tag, (uint64_t)dimensions);
    for (int i = 0; i < dimensions; i++)
        tag = rdpy_mix(tag, (uint64_t)shape[i]);
    return tag;
}

int rdpy_to_address(PyObject *object, void *address)
{
    if (PyArray_Check(object))
        *(void **)address = PyArray_DATA((PyArrayObject *)object);
    else
        *(void **)address = object == Py_None ? MPI_IN_PLACE : PyLong_AsVoidPtr(object);
    return !PyErr_Occurred();
}

static PyObject *tag(PyObject *module, PyObject *arguments)
{
    (void)module;
    rdpy_handle *handle;
    PyArray_Dims shape;
    PyObject *others;
    if (!PyArg_ParseTuple(arguments, "O!O!O&", &rdpy_handle_type, &handle, &PyTuple_Type, &others,
                          PyArray_IntpConverter, &shape))
        return NULL;
    uint64_t mixed = rdpy_tag_of(handle, shape.len, shape.ptr);
    PyDimMem_FREE(shape.ptr);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(others); i++)
        mixed = rdpy_mix(mixed, PyLong_AsUnsignedLongLongMask(PyTuple_GET_ITEM(others, i)));
    return PyErr_Occurred() ? NULL : PyLong_FromUnsignedLongLong(mixed);
}

static PyObject *agree(PyObject *module, PyObject *arguments)
{
    (void)module;
    unsigned long long own;
    MPI_Comm comm;
    int status;
    if (!PyArg_ParseTuple(arguments, "KO&", &own, rdpy_to_comm, &comm))
        return NULL;
    rdpy_handle_sweep();
    RDPY_UNLOCKED(status = rdpy_agree(own, comm));
    return status && status != REDOP_ERR_MISMATCH ? rdpy_raise(status) : PyBool_FromLong(!status);
}

/* False if the ranks do not agree. */
static PyObject *allreduce(PyObject *module, PyObject *arguments)
{
    (void)module;
    unsigned long long own;
    rdpy_handle *handle;
    void *send, *recv;
    Py_ssize_t count;
    MPI_Comm comm;
    if (!PyArg_ParseTuple(arguments, "KO!O&O&nO&", &own, &rdpy_handle_type, &handle,
                          rdpy_to_address, &send, rdpy_to_address, &recv, &count, rdpy_to_comm,
                          &comm))
        return NULL;
    rdpy_handle_sweep();
    int status;
    bool has_agreed;
    RDPY_UNLOCKED(status =
                      rdpy_agree_and_allreduce(own, send, recv, count, (size_t)count * handle->size,
                                               handle->type, handle->op, comm, &has_agreed));
    return status && has_agreed ? rdpy_raise(status) : PyBool_FromLong(has_agreed);
}

typedef struct call {
    const char *name;
    rdpy_handle *handle;
    void *send, *recv;
    Py_ssize_t count;
    int root;
    MPI_Comm comm;
    const MPI_Count *counts;
} call;

static int dispatch(const call *c)
{
    MPI_Datatype type = c->handle->type;
    redop_op *op = c->handle->op;
    if (strcmp(c->name, "reduce") == 0)
        return redop_reduce(c->send, c->recv, c->count, type, op, c->root, c->comm);
    if (strcmp(c->name, "scan") == 0)
        return redop_scan(c->send, c->recv, c->count, type, op, c->comm);
    if (strcmp(c->name, "exscan") == 0)
        return redop_exscan(c->send, c->recv, c->count, type, op, c->comm);
    if (strcmp(c->name, "reduce_local") == 0)
        return redop_reduce_local(c->send, c->recv, c->count, type, op);
    return c->counts ? redop_reduce_scatter(c->send, c->recv, c->counts, type, op, c->comm)
                     : redop_reduce_scatter_block(c->send, c->recv, c->count, type, op, c->comm);
}

static PyObject *run(PyObject *module, PyObject *arguments)
{
    _Static_assert(sizeof(MPI_Count) == sizeof(int64_t), "counts come as an array of int64");
    (void)module;
    call c = {.counts = NULL};
    if (!PyArg_ParseTuple(arguments, "sO!O&O&niO&|O&", &c.name, &rdpy_handle_type, &c.handle,
                          rdpy_to_address, &c.send, rdpy_to_address, &c.recv, &c.count, &c.root,
                          rdpy_to_comm, &c.comm, rdpy_to_address, &c.counts))
        return NULL;
    int status;
    RDPY_UNLOCKED(status = dispatch(&c));
    return rdpy_outcome(status);
}

static void free_result(PyObject *capsule)
{
    free(PyCapsule_GetPointer(capsule, NULL));
}

/* An array of bytes that owns the result, or None where there is none. A root of -1 is all. */
static PyObject *merge(PyObject *module, PyObject *arguments)
{
    (void)module;
    rdpy_handle *handle;
    PyArrayObject *input;
    int root, status;
    MPI_Comm comm;
    if (!PyArg_ParseTuple(arguments, "O!O!iO&", &rdpy_handle_type, &handle, &PyArray_Type, &input,
                          &root, rdpy_to_comm, &comm))
        return NULL;
    void *send = PyArray_DATA(input), *result = NULL;
    size_t size = (size_t)PyArray_NBYTES(input), length = 0;
    RDPY_UNLOCKED(
        status = root < 0 ? redop_allreducev(send, size, &result, &length, handle->op, comm)
                          : redop_reducev(send, size, &result, &length, handle->op, root, comm));
    if (status || !result)
        return rdpy_outcome(status);
    PyObject *owner = PyCapsule_New(result, NULL, free_result);
    if (!owner) {
        free(result);
        return NULL;
    }
    return rdpy_bytes_of(owner, result, length);
}

PyMethodDef rdpy_collective_functions[] = {
    {"tag", tag, METH_VARARGS, NULL},
    {"agree", agree, METH_VARARGS, NULL},
    {"allreduce", allreduce, METH_VARARGS, NULL},
    {"run", run, METH_VARARGS, NULL},
    {"merge", merge, METH_VARARGS, NULL},
    {0},
};
