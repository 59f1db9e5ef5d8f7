/* The suite's kernels. They have a file of their own so that another compiler can build them. */
#ifndef KERNELS_H
#define KERNELS_H

#include <redop.h>

extern const redop_kernel *const blend_kernel;     /* double; rounds, and is not associative */
extern const redop_kernel *const byte_sum_kernel;  /* unsigned char */
extern const redop_kernel *const affine_kernel;    /* three uint32_t; does not commute */
extern const redop_kernel *const chain_kernel;     /* pointer form; does not commute */
extern const redop_kernel *const chain_run_kernel; /* the same, in the run form */

#endif
