/* --help, --version and --info. None of them starts MPI. */
#ifndef BENCH_ABOUT_H
#define BENCH_ABOUT_H

#include "command_line/options.h"

bool print_about(request wanted);

#endif
