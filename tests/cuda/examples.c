/* The linker drops the examples' own code, and with it their need of a driver. */
#include "examples.h"

#define main gpu_struct_main
#include "../../examples/gpu_struct.c" /* NOLINT(bugprone-suspicious-include) */
#include "../../examples/plugin.c"     /* NOLINT(bugprone-suspicious-include) */

const redop_kernel *const example_kernels[] = {&merge, &capped, NULL};
