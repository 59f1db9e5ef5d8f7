/* Nonblocking and persistent reductions. The Python side keeps their buffers, and frees them. */
#ifndef RDPY_REQUESTS_H
#define RDPY_REQUESTS_H

#include "api.h"

extern PyMethodDef rdpy_request_functions[];

#endif
