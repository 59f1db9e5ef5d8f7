/* The functions of redop/ops.h and redop/merges.h that take arrays of doubles. */
#ifndef RDPY_STATISTICS_H
#define RDPY_STATISTICS_H

#include "api.h"

extern PyMethodDef rdpy_statistic_functions[];

#endif
