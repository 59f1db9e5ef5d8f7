/* redop._core, whose functions are typed in _core.pyi. */
#define RDPY_IMPORTS_NUMPY
#include "arrays.h"
#include "bridge.h"
#include "collectives.h"
#include "own_ops.h"
#include "ready_ops.h"
#include "requests.h"
#include "shortcut.h"
#include "statistics.h"

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "redop._core", .m_size = -1};
    PyMethodDef *tables[] = {rdpy_array_functions,      rdpy_bridge_functions,
                             rdpy_collective_functions, rdpy_own_op_functions,
                             rdpy_ready_op_functions,   rdpy_request_functions,
                             rdpy_shortcut_functions,   rdpy_statistic_functions};
    if (_import_array() < 0 || !rdpy_bridge_open() || PyType_Ready(&rdpy_shortcut_type) < 0)
        return NULL;
    PyObject *module = PyModule_Create(&definition);
    bool failed = !module || PyModule_AddType(module, &rdpy_handle_type) < 0 ||
                  PyModule_AddStringConstant(module, "version", RDPY_VERSION) < 0;
    for (size_t i = 0; i < sizeof tables / sizeof(PyMethodDef *) && !failed; i++)
        failed = PyModule_AddFunctions(module, tables[i]) < 0;
    if (failed)
        Py_CLEAR(module);
    return module;
}
