/* The kernels that lambda_speed.cpp compares with, compiled as C. */
#ifndef C_KERNELS_H
#define C_KERNELS_H

#ifdef __cplusplus
extern "C" {
#endif

extern const struct redop_kernel *const c_capped_sum; /* of floats; the state is the cap */
extern const struct redop_kernel *const c_sum;        /* of doubles */

#ifdef __cplusplus
}
#endif

#endif
