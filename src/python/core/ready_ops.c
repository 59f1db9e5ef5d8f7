#include "ready_ops.h"
#include "bridge.h"
#include "handle.h"

#include <redop/merges.h>

static int create_named(const char *name, size_t first, int second, redop_op **op)
{
    static const struct {
        const char *name;
        int (*plain)(redop_op **);
        int (*typed)(redop_type, redop_op **);
        int (*ordering)(redop_type, redop_nan_policy, redop_op **);
    } makers[] = {
        {"moments", .plain = redop_create_moments},
        {"float16_sum", .plain = redop_create_float16_sum},
        {"bfloat16_sum", .plain = redop_create_bfloat16_sum},
        {"union", .typed = redop_create_union},
        {"intersection", .typed = redop_create_intersection},
        {"sparse_sum", .typed = redop_create_sparse_sum},
        {"minimum", .ordering = redop_create_min},
        {"maximum", .ordering = redop_create_max},
        {"argmin", .ordering = redop_create_argmin},
        {"argmax", .ordering = redop_create_argmax},
    };
    if (strcmp(name, "top_k") == 0)
        return redop_create_top_k(first, (redop_order)second, op);
    for (size_t i = 0; i < sizeof makers / sizeof *makers; i++) {
        if (strcmp(name, makers[i].name) != 0)
            continue;
        if (makers[i].ordering)
            return makers[i].ordering((redop_type)first, (redop_nan_policy)second, op);
        return makers[i].typed ? makers[i].typed((redop_type)first, op) : makers[i].plain(op);
    }
    return redop_fail(REDOP_ERR_ARG, "there is no op named %s", name);
}

static PyObject *ready_made(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *name;
    Py_ssize_t first = 0;
    int second = 0, status;
    if (!PyArg_ParseTuple(arguments, "s|ni", &name, &first, &second))
        return NULL;
    redop_op *op = NULL;
    RDPY_UNLOCKED(status = create_named(name, (size_t)first, second, &op));
    return rdpy_handle_new(status, op, MPI_DATATYPE_NULL);
}

static PyObject *record(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *rows;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O!n", &PyList_Type, &rows, &size))
        return NULL;
    Py_ssize_t count = PyList_GET_SIZE(rows);
    if (count > REDOP_MAX_FIELDS)
        return PyErr_Format(PyExc_ValueError, "a record has at most %d fields, not %zd",
                            REDOP_MAX_FIELDS, count);
    redop_field fields[REDOP_MAX_FIELDS];
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_ssize_t offset, length;
        int type, rule;
        if (!PyArg_ParseTuple(PyList_GET_ITEM(rows, i), "nini", &offset, &type, &length, &rule))
            return NULL;
        fields[i] =
            (redop_field){(size_t)offset, (redop_type)type, (size_t)length, (redop_rule)rule};
    }
    redop_op *op = NULL;
    int status;
    RDPY_UNLOCKED(status = redop_create_record(fields, (size_t)count, (size_t)size, &op));
    return rdpy_handle_new(status, op, MPI_DATATYPE_NULL);
}

/* A combine of nothing finds a datatype that the op does not take, before any rank waits. */
static int wrap_for(MPI_Op mpi_op, MPI_Datatype type, redop_op **op)
{
    int status = redop_wrap(mpi_op, op);
    return status ? status : redop_reduce_local(NULL, NULL, 0, type, *op);
}

static PyObject *wrap(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *given_op, *given_type;
    if (!PyArg_ParseTuple(arguments, "OO", &given_op, &given_type))
        return NULL;
    const MPI_Op *mpi_op = rdpy_mpi4py.op(given_op);
    const MPI_Datatype *type = mpi_op ? rdpy_mpi4py.type(given_type) : NULL;
    if (!type)
        return NULL;
    redop_op *op = NULL;
    int status;
    RDPY_UNLOCKED(status = wrap_for(*mpi_op, *type, &op));
    return rdpy_handle_new(status, op, *type);
}

PyMethodDef rdpy_ready_op_functions[] = {{"ready_made", ready_made, METH_VARARGS, NULL},
                                         {"record", record, METH_VARARGS, NULL},
                                         {"wrap", wrap, METH_VARARGS, NULL},
                                         {0}};
