#include "own_ops.h"
#include "bridge.h"
#include "callbacks.h"
#include "handle.h"

#include <redop/detail/descriptor.h>

/* Returns 0, or 1 more than the index of an element that raised and was left as it was. */
typedef Py_ssize_t compiled_loop(const void *left, const void *right, void *out, Py_ssize_t count,
                                 const void *parameters);

typedef struct state {
    PyObject *owner; /* keeps the rest alive; if Python combines, it is the function */
    PyUFuncGenericFunction ufunc_loop;
    compiled_loop *compiled;
    void *data;
} state;

static void free_state(const void *own)
{
    rdpy_release(((const state *)own)->owner);
}

static int run_ufunc(const void *left, const void *right, void *out, size_t count, size_t size,
                     const void *own)
{
    const state *s = own;
    char *operands[] = {(char *)left, (char *)right, out};
    npy_intp length = (npy_intp)count, step = (npy_intp)size, steps[] = {step, step, step};
    s->ufunc_loop(operands, &length, steps, s->data);
    return rdpy_collect_exception();
}

/* Pieces that stay in the cache, with the temporaries of a NumPy expression. */
enum { PIECE_BYTES = 64 << 10 };

static int run_python(const void *left, const void *right, void *out, size_t count, size_t size,
                      const void *own)
{
    size_t most = size < PIECE_BYTES ? PIECE_BYTES / size * size : size, total = count * size;
    int status = REDOP_SUCCESS;
    for (size_t done = 0; done < total && !status; done += most) {
        size_t bytes = total - done < most ? total - done : most;
        status = rdpy_call(((const state *)own)->owner, (const char *)left + done, bytes,
                           (const char *)right + done, bytes, (char *)out + done, NULL);
    }
    return status;
}

/* Compiled code has no traceback, so the owner runs the element again and raises. */
static int run_compiled(const void *left, const void *right, void *out, size_t count, size_t size,
                        const void *own)
{
    const state *s = own;
    Py_ssize_t failed = s->compiled(left, right, out, (Py_ssize_t)count, s->data);
    if (failed == 0)
        return REDOP_SUCCESS;
    size_t at = (size_t)(failed - 1) * size;
    int status = rdpy_call(s->owner, (const char *)left + at, size, (const char *)right + at, size,
                           (char *)out + at, NULL);
    return status ? status : redop_fail(REDOP_ERR_OP, "its compiled code raised an exception");
}

/* With it, redop refuses another datatype in mpi4py's own calls. */
static int scalar_of(const PyArray_Descr *dtype)
{
    int number = dtype->type_num;
    if (PyTypeNum_ISBOOL(number))
        return REDOP_SCALAR_BOOL_;
    if (PyTypeNum_ISINTEGER(number))
        return PyTypeNum_ISSIGNED(number) ? REDOP_SCALAR_SIGNED_ : REDOP_SCALAR_UNSIGNED_;
    if (PyTypeNum_ISFLOAT(number) && number != NPY_HALF)
        return REDOP_SCALAR_REAL_;
    return number == NPY_CFLOAT || number == NPY_CDOUBLE ? REDOP_SCALAR_COMPLEX_
                                                         : REDOP_SCALAR_NONE_;
}

/* element is (dtype, size, alignment, commutes). */
static PyObject *create(const char *name, redop_loop_ *loop, state own, PyObject *element)
{
    PyArray_Descr *dtype;
    Py_ssize_t size, alignment;
    int commutes, status;
    if (!PyArg_ParseTuple(element, "O!nnp", &PyArrayDescr_Type, &dtype, &size, &alignment,
                          &commutes))
        return NULL;
    const redop_kernel kernel = {.abi = REDOP_KERNEL_ABI_,
                                 .size = sizeof kernel,
                                 .name = name,
                                 .form = REDOP_FORM_VALUE_,
                                 .scalar = scalar_of(dtype),
                                 .element_size = (size_t)size,
                                 .element_alignment = (size_t)alignment,
                                 .state_size = sizeof own,
                                 .loops = {loop},
                                 .free_state = free_state};
    redop_op *op = NULL;
    RDPY_UNLOCKED(status = redop_create_kernel(&kernel, &own, commutes ? REDOP_COMMUTES : 0, &op));
    if (!status)
        Py_INCREF(own.owner);
    return rdpy_handle_new(status, op, MPI_DATATYPE_NULL);
}

static PyObject *from_ufunc(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *owner, *element;
    int index;
    if (!PyArg_ParseTuple(arguments, "OiO!", &owner, &index, &PyTuple_Type, &element))
        return NULL;
    const PyUFuncObject *ufunc = (PyUFuncObject *)owner;
    if (index >= ufunc->ntypes || !ufunc->functions || !ufunc->functions[index])
        Py_RETURN_NONE;
    state own = {owner, ufunc->functions[index], NULL, ufunc->data ? ufunc->data[index] : NULL};
    return create("of a ufunc", run_ufunc, own, element);
}

static PyObject *from_compiled(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *owner, *loop, *parameters, *element;
    if (!PyArg_ParseTuple(arguments, "OO!O!O!", &owner, &PyLong_Type, &loop, &PyArray_Type,
                          &parameters, &PyTuple_Type, &element))
        return NULL;
    state own = {.owner = owner, .data = PyArray_DATA((PyArrayObject *)parameters)};
    void *address = PyLong_AsVoidPtr(loop);
    memcpy(&own.compiled, &address, sizeof address);
    return create("compiled by Numba", run_compiled, own, element);
}

static PyObject *from_function(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *function, *element;
    if (!PyArg_ParseTuple(arguments, "OO!", &function, &PyTuple_Type, &element))
        return NULL;
    return create("in Python", run_python, (state){.owner = function}, element);
}

static int merge(const void *left, size_t left_size, const void *right, size_t right_size,
                 redop_output *out, void *function)
{
    return rdpy_call(function, left, left_size, right, right_size, NULL, out);
}

static PyObject *from_merge(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *function;
    int commutes, pure, status;
    if (!PyArg_ParseTuple(arguments, "Opp", &function, &commutes, &pure))
        return NULL;
    unsigned flags = (commutes ? REDOP_COMMUTES : 0) | (pure ? REDOP_PURE : 0);
    redop_op *op = NULL;
    RDPY_UNLOCKED(status = redop_create_merge(merge, function, rdpy_release, flags, &op));
    if (!status)
        Py_INCREF(function);
    return rdpy_handle_new(status, op, MPI_BYTE);
}

PyMethodDef rdpy_own_op_functions[] = {{"from_ufunc", from_ufunc, METH_VARARGS, NULL},
                                       {"from_compiled", from_compiled, METH_VARARGS, NULL},
                                       {"from_function", from_function, METH_VARARGS, NULL},
                                       {"from_merge", from_merge, METH_VARARGS, NULL},
                                       {0}};
