/* Makes ops from the program's own code: a ufunc's inner loop, Numba's output, or Python. */
#ifndef RDPY_OWN_OPS_H
#define RDPY_OWN_OPS_H

#include "api.h"

extern PyMethodDef rdpy_own_op_functions[];

#endif
