#include "callbacks.h"

static bool python_runs(void)
{
#if PY_VERSION_HEX >= 0x030d0000
    return Py_IsInitialized() && !Py_IsFinalizing();
#else
    return Py_IsInitialized() && !_Py_IsFinalizing();
#endif
}

/* The message names the exception, so redop carries it to the right call or request. */
static int fail_with_exception(void)
{
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback)
        PyException_SetTraceback(error, traceback);
    PyObject *errors = PyImport_ImportModule("redop._errors");
    PyObject *message = errors ? PyObject_CallMethod(errors, "keep", "(O)", error) : NULL;
    const char *text = message ? PyBytes_AsString(message) : NULL;
    PyErr_Clear();
    Py_XDECREF(errors);
    Py_XDECREF(traceback);
    Py_XDECREF(error);
    Py_XDECREF(type);
    int status = redop_fail(REDOP_ERR_OP, "%s", text ? text : "it raised an exception");
    Py_XDECREF(message);
    return status;
}

static int store(const Py_buffer *result, size_t size, void *out, redop_output *output)
{
    size_t given = (size_t)result->len;
    int status = REDOP_SUCCESS;
    if (output)
        status = redop_output_resize(output, given, &out);
    else if (given != size)
        status = redop_fail(REDOP_ERR_OP, "it gave %zu bytes in place of %zu", given, size);
    if (!status && given > 0)
        memcpy(out, result->buf, given);
    return status;
}

int rdpy_call(PyObject *function, const void *left, size_t left_size, const void *right,
              size_t right_size, void *out, redop_output *output)
{
    if (!python_runs())
        return redop_fail(REDOP_ERR_OP, "Python has ended: wait for every request before that");
    PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *a = PyByteArray_FromStringAndSize(left, (Py_ssize_t)left_size);
    PyObject *b = a ? PyByteArray_FromStringAndSize(right, (Py_ssize_t)right_size) : NULL;
    PyObject *result = b ? PyObject_CallFunctionObjArgs(function, a, b, NULL) : NULL;
    Py_buffer view;
    int status;
    if (result && PyObject_GetBuffer(result, &view, PyBUF_SIMPLE) == 0) {
        status = store(&view, left_size, out, output);
        PyBuffer_Release(&view);
    } else {
        status = fail_with_exception();
    }
    Py_XDECREF(result);
    Py_XDECREF(b);
    Py_XDECREF(a);
    PyGILState_Release(lock);
    return status;
}

int rdpy_collect_exception(void)
{
    /* Only this thread writes its own exception, so looking needs no lock. */
    const PyThreadState *state = python_runs() ? PyGILState_GetThisThreadState() : NULL;
#if PY_VERSION_HEX >= 0x030c0000
    if (!state || !state->current_exception)
#else
    if (!state || !state->curexc_type)
#endif
        return REDOP_SUCCESS;
    PyGILState_STATE lock = PyGILState_Ensure();
    int status = fail_with_exception();
    PyGILState_Release(lock);
    return status;
}

void rdpy_release(void *object)
{
    if (!python_runs())
        return;
    PyGILState_STATE lock = PyGILState_Ensure();
    Py_DECREF((PyObject *)object);
    PyGILState_Release(lock);
}
