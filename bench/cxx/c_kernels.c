#include "c_kernels.h"

#include <redop/kernel.h>

REDOP_KERNEL(
    capped, typedef float capped_elem; typedef float capped_state;

    static inline float capped_combine(float a, float b, const float *cap) {
        return a + b < *cap ? a + b : *cap;
    })

REDOP_KERNEL(
    sum, typedef double sum_elem; typedef void sum_state;

    static inline double sum_combine(double a, double b, const void *state) { return a + b; })

const redop_kernel *const c_capped_sum = &capped;
const redop_kernel *const c_sum = &sum;
