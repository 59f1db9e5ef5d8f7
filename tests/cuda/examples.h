#ifndef EXAMPLES_H
#define EXAMPLES_H

#include <redop.h>

/* The kernels of the programs in examples/. It ends with NULL. */
extern const redop_kernel *const example_kernels[];

#endif
