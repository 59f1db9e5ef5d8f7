#include "bridge.h"

struct rdpy_mpi4py rdpy_mpi4py;

static bool find_function(PyObject *table, const char *name, void *pointer)
{
    PyObject *capsule = PyMapping_GetItemString(table, name);
    void *address = capsule ? PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)) : NULL;
    Py_XDECREF(capsule);
    memcpy(pointer, &address, sizeof address);
    return address != NULL;
}

bool rdpy_bridge_open(void)
{
    struct rdpy_mpi4py *found = &rdpy_mpi4py;
    PyObject *module = PyImport_ImportModule("mpi4py.MPI");
    PyObject *table = module ? PyObject_GetAttrString(module, "__pyx_capi__") : NULL;
    bool is_open = table && find_function(table, "PyMPIComm_Get", &found->comm) &&
                   find_function(table, "PyMPIOp_Get", &found->op) &&
                   find_function(table, "PyMPIDatatype_Get", &found->type) &&
                   find_function(table, "PyMPIOp_New", &found->new_op) &&
                   find_function(table, "PyMPIDatatype_New", &found->new_type) &&
                   (found->intracomm = PyObject_GetAttrString(module, "Intracomm")) &&
                   (found->world = PyObject_GetAttrString(module, "COMM_WORLD")) &&
                   (found->sum = PyObject_GetAttrString(module, "SUM"));
    Py_XDECREF(table);
    Py_XDECREF(module);
    return is_open;
}

int rdpy_to_comm(PyObject *object, void *comm)
{
    const MPI_Comm *found = rdpy_mpi4py.comm(object);
    if (found)
        *(MPI_Comm *)comm = *found;
    return found != NULL;
}

PyObject *rdpy_raise(int status)
{
    /* Python code may fail in redop again, so the message is taken first. */
    PyObject *message = PyBytes_FromString(redop_last_error());
    /* The message has the text of what a ufunc's loop may have raised. */
    PyErr_Clear();
    PyObject *errors = message ? PyImport_ImportModule("redop._errors") : NULL;
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "from_code", "iO", status, message) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return NULL;
}

PyObject *rdpy_outcome(int status)
{
    return status ? rdpy_raise(status) : Py_NewRef(Py_None);
}

#define QUOTE(text) #text
#define QUOTE_EXPANDED(text) QUOTE(text)
#if defined(OPEN_MPI)
#define BUILT_FOR                                                                                  \
    "Open MPI " QUOTE_EXPANDED(OMPI_MAJOR_VERSION) "." QUOTE_EXPANDED(OMPI_MINOR_VERSION)
#elif defined(I_MPI_VERSION)
#define BUILT_FOR "Intel MPI " I_MPI_VERSION
#elif defined(MPICH_VERSION)
#define BUILT_FOR "MPICH " MPICH_VERSION
#else
#define BUILT_FOR "an MPI of version " QUOTE_EXPANDED(MPI_VERSION)
#endif

/* The MPI of the build, and the banner of the library that it got: None if that one's handles are
 * not mpi4py's. */
static PyObject *identify_mpi(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    MPI_Comm world;
    if (!rdpy_to_comm(rdpy_mpi4py.world, &world))
        return NULL;
    if (world != MPI_COMM_WORLD)
        return Py_BuildValue("sO", BUILT_FOR, Py_None);
    char banner[8192 + MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    MPI_Get_library_version(banner, &length);
    return Py_BuildValue("ss", BUILT_FOR, banner);
}

PyMethodDef rdpy_bridge_functions[] = {{"identify_mpi", identify_mpi, METH_NOARGS, NULL}, {0}};
