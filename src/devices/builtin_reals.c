#include "devices/builtin_kernels.h"

/* clang-format off */
#define DEFINE(KERNEL, name, type, complex_type)                                                   \
    KERNEL(sum_##name, type, a + b)                                                                \
    KERNEL(prod_##name, type, a * b)                                                               \
    KERNEL(max_##name, type, b > a ? b : a)                                                        \
    KERNEL(min_##name, type, b < a ? b : a)                                                        \
    KERNEL(sum_complex_##name, complex_type, a + b)                                                \
    RDP_SCALAR_KERNEL(prod_complex_##name, complex_type, a * b)

#define REAL(name)                                                                                 \
    {sizeof(sum_##name##_elem), {&sum_##name, &max_##name, &min_##name, &prod_##name}},
#define COMPLEX(name)                                                                              \
    {sizeof(sum_complex_##name##_elem),                                                            \
     {[RDP_SUM] = &sum_complex_##name, [RDP_PROD] = &prod_complex_##name}},

DEFINE(RDP_VECTOR_KERNEL, f32, float, float _Complex)
DEFINE(RDP_VECTOR_KERNEL, f64, double, double _Complex)
DEFINE(RDP_SCALAR_KERNEL, long, long double, long double _Complex)

#if LDBL_MANT_DIG == 113
#define QUAD(SET) SET(long)
#elif defined(__x86_64__)
typedef _Complex float __attribute__((mode(TC))) complex_quad;
DEFINE(RDP_SCALAR_KERNEL, f128, __float128, complex_quad)
#define QUAD(SET) SET(f128)
#else
#define QUAD(SET)
#endif

const rdp_kernel_set rdp_real_kernels[] = {REAL(f64) REAL(f32) QUAD(REAL) {0}};
const rdp_kernel_set rdp_long_real_kernels[] = {REAL(long) {0}};
const rdp_kernel_set rdp_complex_kernels[] = {COMPLEX(f64) COMPLEX(f32) QUAD(COMPLEX) {0}};
const rdp_kernel_set rdp_long_complex_kernels[] = {COMPLEX(long) {0}};

#define A_WINS(beats) (a.value beats b.value || (a.value == b.value && a.index < b.index))
#define DEFINE_PAIR(name, value_type, index_type)                                                  \
    typedef struct { value_type value; index_type index; } name;                                   \
    RDP_SCALAR_KERNEL(maxloc_##name, name, A_WINS(>) ? a : b)                                      \
    RDP_SCALAR_KERNEL(minloc_##name, name, A_WINS(<) ? a : b)
#define PAIR(name) {sizeof(name), {[RDP_MAXLOC] = &maxloc_##name, [RDP_MINLOC] = &minloc_##name}},

DEFINE_PAIR(float_int, float, int)
DEFINE_PAIR(double_int, double, int)
DEFINE_PAIR(long_double_int, long double, int)
DEFINE_PAIR(long_int, long, int)
DEFINE_PAIR(short_int, short, int)
DEFINE_PAIR(two_i32, int32_t, int32_t)
DEFINE_PAIR(two_i64, int64_t, int64_t)
DEFINE_PAIR(two_f32, float, float)
DEFINE_PAIR(two_f64, double, double)

const rdp_kernel_set rdp_real_int_kernels[] = {
    PAIR(double_int) PAIR(float_int) PAIR(long_double_int) {0}};
const rdp_kernel_set rdp_long_int_kernels[] = {PAIR(long_int) {0}};
const rdp_kernel_set rdp_short_int_kernels[] = {PAIR(short_int) {0}};
const rdp_kernel_set rdp_two_integer_kernels[] = {PAIR(two_i32) PAIR(two_i64) {0}};
const rdp_kernel_set rdp_two_real_kernels[] = {PAIR(two_f64) PAIR(two_f32) {0}};
/* clang-format on */
