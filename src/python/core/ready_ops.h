/* Makes the library's ready-made ops, and wraps MPI's. */
#ifndef RDPY_READY_OPS_H
#define RDPY_READY_OPS_H

#include "api.h"

extern PyMethodDef rdpy_ready_op_functions[];

#endif
