#include "handle.h"
#include "bridge.h"

/* The interpreter's lock guards these. */
static redop_op **dead;
static size_t dead_count, dead_room;

void rdpy_handle_sweep(void)
{
    while (dead_count > 0) {
        redop_op *op = dead[--dead_count];
        RDPY_UNLOCKED(redop_free(&op));
    }
}

static void end(PyObject *object)
{
    rdpy_handle *handle = (rdpy_handle *)object;
    if (dead_count == dead_room) {
        redop_op **larger = realloc(dead, (2 * dead_room + 16) * sizeof(redop_op *));
        dead = larger ? larger : dead;
        dead_room = larger ? 2 * dead_room + 16 : dead_room;
    }
    /* Otherwise it ends in MPI_Finalize. */
    if (dead_count < dead_room)
        dead[dead_count++] = handle->op;
    Py_XDECREF(handle->dtype);
    PyObject_Free(object);
}

PyObject *rdpy_handle_new(int status, redop_op *op, MPI_Datatype type)
{
    rdpy_handle *handle = status ? NULL : PyObject_New(rdpy_handle, &rdpy_handle_type);
    if (!handle) {
        if (status)
            rdpy_raise(status);
        RDPY_UNLOCKED(redop_free(&op));
        return NULL;
    }
    handle->op = op;
    handle->type = type == MPI_DATATYPE_NULL ? redop_mpi_type(op) : type;
    handle->size = handle->tag = 0;
    handle->dtype = NULL;
    rdpy_handle_sweep();
    return (PyObject *)handle;
}

static PyObject *describe(PyObject *object, PyObject *arguments)
{
    rdpy_handle *handle = (rdpy_handle *)object;
    PyObject *dtype;
    Py_ssize_t size;
    unsigned long long tag;
    if (!PyArg_ParseTuple(arguments, "OnK", &dtype, &size, &tag))
        return NULL;
    Py_XSETREF(handle->dtype, dtype == Py_None ? NULL : Py_NewRef(dtype));
    handle->size = (size_t)size;
    handle->tag = tag;
    Py_RETURN_NONE;
}

static PyObject *set_type(PyObject *object, PyObject *datatype)
{
    rdpy_handle *handle = (rdpy_handle *)object;
    const MPI_Datatype *type = rdpy_mpi4py.type(datatype);
    if (!type)
        return NULL;
    int status;
    RDPY_UNLOCKED(status = redop_set_mpi_type(handle->op, *type));
    handle->type = redop_mpi_type(handle->op);
    return rdpy_outcome(status);
}

static PyObject *set_device(PyObject *object, PyObject *arguments)
{
    redop_op *op = ((rdpy_handle *)object)->op;
    int index, combines, status;
    if (!PyArg_ParseTuple(arguments, "ip", &index, &combines))
        return NULL;
    RDPY_UNLOCKED(status = combines ? redop_set_device(op, REDOP_DEVICE_CUDA, index)
                                    : redop_set_staging(op, REDOP_DEVICE_CUDA, index));
    return rdpy_outcome(status);
}

static PyObject *mpi_op(PyObject *object, PyObject *unused)
{
    (void)unused;
    return rdpy_mpi4py.new_op(redop_mpi_op(((rdpy_handle *)object)->op));
}

static PyObject *mpi_type(PyObject *object, PyObject *unused)
{
    (void)unused;
    return rdpy_mpi4py.new_type(((rdpy_handle *)object)->type);
}

static PyObject *commutes(PyObject *object, PyObject *unused)
{
    (void)unused;
    int answer = 0;
    RDPY_UNLOCKED(MPI_Op_commutative(redop_mpi_op(((rdpy_handle *)object)->op), &answer));
    return PyBool_FromLong(answer);
}

static PyMethodDef methods[] = {{"describe", describe, METH_VARARGS, NULL},
                                {"set_type", set_type, METH_O, NULL},
                                {"set_device", set_device, METH_VARARGS, NULL},
                                {"mpi_op", mpi_op, METH_NOARGS, NULL},
                                {"mpi_type", mpi_type, METH_NOARGS, NULL},
                                {"commutes", commutes, METH_NOARGS, NULL},
                                {0}};

PyTypeObject rdpy_handle_type = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "redop._core.Handle",
    .tp_basicsize = sizeof(rdpy_handle),
    .tp_dealloc = end,
    .tp_methods = methods,
};
