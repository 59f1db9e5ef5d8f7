#include "shortcut.h"
#include "agreement.h"
#include "bridge.h"
#include "collectives.h"

typedef struct shortcut {
    PyObject_HEAD vectorcallfunc call;
    PyObject *attributes; /* the general function's name, docstring and signature */
    PyObject *general;
    PyObject *explain; /* raises, once the ranks have been found to disagree */
} shortcut;

enum { X, OP, COMM, OUT, PARAMETERS };
static const char *const parameter_texts[] = {"x", "op", "comm", "out"};
static PyObject *parameter_names[PARAMETERS], *handle_name;

/* Ufuncs and MPI's built-in ops, with the handle for a dtype. An Op carries its own. */
enum { KNOWN = 32 };
static struct known {
    PyObject *op;
    rdpy_handle *handle;
} known[KNOWN];
static unsigned known_count;

static bool takes(const rdpy_handle *handle, PyObject *dtype)
{
    if (handle->dtype == dtype)
        return true;
    int equal = handle->dtype ? PyObject_RichCompareBool(handle->dtype, dtype, Py_EQ) : 0;
    if (equal < 0)
        PyErr_Clear();
    return equal > 0;
}

static rdpy_handle *recall(PyObject *op, PyObject *dtype)
{
    for (unsigned i = 0; i < KNOWN && known[i].op; i++)
        if (known[i].op == op && known[i].handle->dtype == dtype)
            return known[i].handle;
    for (unsigned i = 0; i < KNOWN && known[i].op; i++)
        if (known[i].op == op && takes(known[i].handle, dtype))
            return known[i].handle;
    return NULL;
}

static PyObject *remember(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *op;
    rdpy_handle *handle;
    if (!PyArg_ParseTuple(arguments, "OO!", &op, &rdpy_handle_type, &handle))
        return NULL;
    if (handle->dtype && !recall(op, handle->dtype)) {
        struct known *place = &known[known_count++ % KNOWN], old = *place;
        *place = (struct known){Py_NewRef(op), (rdpy_handle *)Py_NewRef(handle)};
        Py_XDECREF(old.op);
        Py_XDECREF(old.handle);
    }
    Py_RETURN_NONE;
}

/* A new reference, or NULL with no exception. */
static rdpy_handle *handle_for(PyObject *op, PyObject *dtype)
{
    PyObject *handle = Py_XNewRef((PyObject *)recall(op, dtype));
    if (handle)
        return (rdpy_handle *)handle;
    handle = PyObject_GetAttr(op, handle_name);
    if (!handle)
        PyErr_Clear();
    else if (!Py_IS_TYPE(handle, &rdpy_handle_type) || !takes((rdpy_handle *)handle, dtype))
        Py_CLEAR(handle);
    return (rdpy_handle *)handle;
}

static bool parse(PyObject *const *arguments, Py_ssize_t count, PyObject *names, PyObject **values)
{
    if (count > OUT)
        return false;
    for (Py_ssize_t i = 0; i < count; i++)
        values[i] = arguments[i];
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++) {
        Py_ssize_t found = count;
        while (found < PARAMETERS && parameter_names[found] != PyTuple_GET_ITEM(names, i))
            found++;
        if (found == PARAMETERS)
            return false;
        values[found] = arguments[count + i];
    }
    return true;
}

static bool is_plain(PyObject *object)
{
    return object && PyArray_CheckExact(object) && PyArray_ISCARRAY_RO((PyArrayObject *)object);
}

static bool can_receive(PyObject *object, PyArrayObject *x)
{
    PyArrayObject *out = (PyArrayObject *)object;
    if (!is_plain(object) || !PyArray_ISWRITEABLE(out) || PyArray_DESCR(out) != PyArray_DESCR(x) ||
        !PyArray_SAMESHAPE(out, x))
        return false;
    uintptr_t from = (uintptr_t)PyArray_DATA(x), to = (uintptr_t)PyArray_DATA(out);
    return from == to || (from < to ? to - from : from - to) >= (size_t)PyArray_NBYTES(x);
}

static PyObject *reduce(const shortcut *self, PyObject **values, rdpy_handle *handle, PyObject *out)
{
    PyArrayObject *x = (PyArrayObject *)values[X];
    uint64_t tag = rdpy_tag_of(handle, PyArray_NDIM(x), PyArray_DIMS(x));
    void *send = PyArray_DATA(x), *recv = PyArray_DATA((PyArrayObject *)out);
    npy_intp count = PyArray_SIZE(x);
    MPI_Comm comm = *rdpy_mpi4py.comm(values[COMM]);
    int status;
    bool has_agreed;
    RDPY_UNLOCKED(status = rdpy_agree_and_allreduce(tag, send == recv ? MPI_IN_PLACE : send, recv,
                                                    count, (size_t)count * handle->size,
                                                    handle->type, handle->op, comm, &has_agreed));
    if (!status)
        return values[OUT] == Py_None ? PyArray_Return((PyArrayObject *)out) : out;
    Py_DECREF(out);
    return has_agreed
               ? rdpy_raise(status)
               : PyObject_CallFunctionObjArgs(self->explain, x, values[OP], values[COMM], NULL);
}

/* A new reference, or NULL with no exception. */
static PyObject *result_for(PyArrayObject *x, PyObject *out)
{
    if (out != Py_None)
        return can_receive(out, x) ? Py_NewRef(out) : NULL;
    /* The bytes that a record's op leaves alone must not be garbage. */
    PyArray_Descr *dtype = (PyArray_Descr *)Py_NewRef(PyArray_DESCR(x));
    out = dtype->type_num == NPY_VOID ? PyArray_Zeros(PyArray_NDIM(x), PyArray_DIMS(x), dtype, 0)
                                      : PyArray_Empty(PyArray_NDIM(x), PyArray_DIMS(x), dtype, 0);
    if (!out)
        PyErr_Clear();
    return out;
}

static PyObject *call(PyObject *object, PyObject *const *arguments, size_t flags, PyObject *names)
{
    const shortcut *self = (shortcut *)object;
    PyObject *values[] = {NULL, rdpy_mpi4py.sum, rdpy_mpi4py.world, Py_None}, *out = NULL;
    rdpy_handle *handle = NULL;
    if (parse(arguments, PyVectorcall_NARGS(flags), names, values) && is_plain(values[X]) &&
        PyObject_TypeCheck(values[COMM], (PyTypeObject *)rdpy_mpi4py.intracomm) &&
        (handle = handle_for(values[OP], (PyObject *)PyArray_DESCR((PyArrayObject *)values[X]))))
        out = result_for((PyArrayObject *)values[X], values[OUT]);
    PyObject *result = out ? reduce(self, values, handle, out)
                           : PyObject_Vectorcall(self->general, arguments, flags, names);
    Py_XDECREF(handle);
    return result;
}

/* The one shortcut lives as long as the package. */
static PyObject *create(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *general, *explain;
    if (!PyArg_ParseTuple(arguments, "OO", &general, &explain) ||
        !(handle_name = PyUnicode_InternFromString("_handle")))
        return NULL;
    for (int i = 0; i < PARAMETERS; i++)
        if (!(parameter_names[i] = PyUnicode_InternFromString(parameter_texts[i])))
            return NULL;
    shortcut *made = (shortcut *)PyType_GenericAlloc(&rdpy_shortcut_type, 0);
    if (made) {
        made->call = call;
        made->general = Py_NewRef(general);
        made->explain = Py_NewRef(explain);
    }
    return (PyObject *)made;
}

/* With this, help() takes it for a function. */
static PyObject *bind(PyObject *self, PyObject *instance, PyObject *type)
{
    (void)instance, (void)type;
    return Py_NewRef(self);
}

static PyGetSetDef attributes[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL}, {0}};

PyTypeObject rdpy_shortcut_type = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "redop._core.Shortcut",
    .tp_basicsize = sizeof(shortcut),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(shortcut, call),
    .tp_call = PyVectorcall_Call,
    .tp_dictoffset = offsetof(shortcut, attributes),
    .tp_getset = attributes,
    .tp_descr_get = bind,
};

PyMethodDef rdpy_shortcut_functions[] = {
    {"shortcut", create, METH_VARARGS, NULL}, {"remember", remember, METH_VARARGS, NULL}, {0}};
