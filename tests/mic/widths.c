/* For knights_landing.sh: kernels that tempt a compiler to use AVX-512 BW, DQ and VL. */
#include <redop/kernel.h>

/* clang-format off */
#define TEMPTATION(name, type, expression)                                                         \
    REDOP_KERNEL(name,                                                                             \
        typedef type name##_elem;                                                                  \
        typedef void name##_state;                                                                 \
        static inline type name##_combine(type a, type b, const void *s)                           \
        {                                                                                          \
            return (type)(expression);                                                             \
        }                                                                                          \
    )                                                                                              \
    const redop_kernel *const name##_kernel = &name;

TEMPTATION(byte_max, uint8_t, a > b ? a : b)
TEMPTATION(short_product, int16_t, a * b)
TEMPTATION(long_product, uint64_t, a * b)
TEMPTATION(long_min, int64_t, a < b ? a : b)
TEMPTATION(truncated_sum, double, (double)((int64_t)a + (int64_t)b))
TEMPTATION(largest_magnitude, float, __builtin_fabsf(a) > __builtin_fabsf(b) ? a : -b)
/* clang-format on */
