/* redop.allreduce. It runs a call on plain arrays with a known op by itself, since a few lines of
 * Python take longer than a short reduction. Any other call goes to the general function. */
#ifndef RDPY_SHORTCUT_H
#define RDPY_SHORTCUT_H

#include "api.h"

extern PyTypeObject rdpy_shortcut_type;
extern PyMethodDef rdpy_shortcut_functions[];

#endif
