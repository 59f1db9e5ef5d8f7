/* The kernels behind MPI's built-in ops, by the C type that they work on. */
#ifndef RDP_BUILTIN_KERNELS_H
#define RDP_BUILTIN_KERNELS_H

#include <float.h>
#include <redop/kernel.h>

enum rdp_builtin_op {
    RDP_SUM,
    RDP_MAX,
    RDP_MIN,
    RDP_PROD,
    RDP_BAND,
    RDP_BOR,
    RDP_BXOR,
    RDP_LAND,
    RDP_LOR,
    RDP_LXOR,
    RDP_MAXLOC,
    RDP_MINLOC,
    RDP_BUILTIN_OPS
};

/* One C type's kernels. A list of these ends with a size of 0. */
typedef struct rdp_kernel_set {
    size_t size;
    const redop_kernel *of[RDP_BUILTIN_OPS];
} rdp_kernel_set;

extern const rdp_kernel_set rdp_signed_kernels[], rdp_unsigned_kernels[];

/* C's long double and Fortran's REAL*16 may have one size and two formats, so each has a list. */
extern const rdp_kernel_set rdp_real_kernels[], rdp_long_real_kernels[];
extern const rdp_kernel_set rdp_complex_kernels[], rdp_long_complex_kernels[];

/* By the pair's value and index. */
extern const rdp_kernel_set rdp_real_int_kernels[], rdp_long_int_kernels[], rdp_short_int_kernels[];
extern const rdp_kernel_set rdp_two_integer_kernels[], rdp_two_real_kernels[];

/* clang-format off */
#define RDP_VECTOR_KERNEL(name, type, result)                                                      \
    REDOP_KERNEL(name,                                                                             \
        typedef type name##_elem;                                                                  \
        typedef void name##_state;                                                                 \
        static inline name##_elem name##_combine(name##_elem a, name##_elem b, const void *s)      \
        { return result; })

/* One loop and no text, where vectors would gain nothing for their time to compile. */
#define RDP_SCALAR_KERNEL(name, type, result)                                                      \
    REDOP_SCOPE_BEGIN_                                                                             \
    typedef type name##_elem;                                                                      \
    typedef void name##_state;                                                                     \
    static inline type name##_combine(type a, type b, const void *s) { return result; }            \
    REDOP_LOOP_(name, VALUE, baseline, __attribute__((RDP_UNVECTORISED)))                          \
    static const redop_kernel name = {                                                             \
        REDOP_KERNEL_ABI_, sizeof(redop_kernel), #name, NULL, REDOP_FORM_VALUE_,                   \
        REDOP_SCALAR_OF_(type), sizeof(type), _Alignof(type), 0, {redop_baseline_##name},          \
        NULL, NULL, 0};                                                                            \
    REDOP_SCOPE_END_
/* clang-format on */

/* gcc 12's vectoriser would fuse a complex product under -march=native. */
#ifdef __clang__
#define RDP_UNVECTORISED
#else
#define RDP_UNVECTORISED optimize("no-tree-vectorize,fp-contract=off")
#endif

#endif
