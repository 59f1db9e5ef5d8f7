#include "coll/builtin.h"
#include "devices/layout.h"

#include <redop/kernel.h>

/* clang-format off */
#define DEFINE(name, type, result)                                                                 \
    REDOP_KERNEL(name,                                                                             \
        typedef type name##_elem;                                                                  \
        typedef void name##_state;                                                                 \
        static inline type name##_combine(type a, type b, const void *s) { return result; })

/* Unsigned sums have the bits of signed ones, and wrap round where those would overflow. */
DEFINE(sum_u32, uint32_t, a + b)
DEFINE(sum_u64, uint64_t, a + b)
DEFINE(sum_f32, float, a + b)
DEFINE(sum_f64, double, a + b)
DEFINE(max_i32, int32_t, a > b ? a : b)
DEFINE(min_i32, int32_t, a < b ? a : b)
DEFINE(max_f64, double, b > a ? b : a)
DEFINE(min_f64, double, b < a ? b : a)
/* clang-format on */

enum { SIGNED = 1 << REDOP_SCALAR_SIGNED_, UNSIGNED = 1 << REDOP_SCALAR_UNSIGNED_ };
enum { INTEGER = SIGNED | UNSIGNED, REAL = 1 << REDOP_SCALAR_REAL_ };
enum { COMPLEX = 1 << REDOP_SCALAR_COMPLEX_, BOOLEAN = 1 << REDOP_SCALAR_BOOL_ };

/* The logical ops take C's integers and not Fortran's, which look alike here. */
static const struct builtin {
    MPI_Op op;
    int defined_on, undefined_on;
} builtins[] = {
    {MPI_SUM, INTEGER | REAL | COMPLEX, BOOLEAN},
    {MPI_MAX, INTEGER | REAL, COMPLEX | BOOLEAN},
    {MPI_MIN, INTEGER | REAL, COMPLEX | BOOLEAN},
    {MPI_PROD, INTEGER | REAL | COMPLEX, BOOLEAN},
    {MPI_BAND, INTEGER, REAL | COMPLEX},
    {MPI_BOR, INTEGER, REAL | COMPLEX},
    {MPI_BXOR, INTEGER, REAL | COMPLEX},
    {MPI_LAND, BOOLEAN, REAL | COMPLEX},
    {MPI_LOR, BOOLEAN, REAL | COMPLEX},
    {MPI_LXOR, BOOLEAN, REAL | COMPLEX},
    {MPI_MAXLOC, 0, INTEGER | REAL | COMPLEX | BOOLEAN},
    {MPI_MINLOC, 0, INTEGER | REAL | COMPLEX | BOOLEAN},
};

static const struct builtin *find(MPI_Op op)
{
    for (size_t i = 0; i < sizeof builtins / sizeof *builtins; i++)
        if (builtins[i].op == op)
            return &builtins[i];
    return NULL;
}

bool rdp_op_is_builtin(MPI_Op op)
{
    return find(op) != NULL;
}

static bool is_derived(MPI_Datatype type)
{
    int combiner = MPI_COMBINER_NAMED;
#if MPI_VERSION >= 4
    MPI_Count unused[4];
    MPI_Type_get_envelope_c(type, &unused[0], &unused[1], &unused[2], &unused[3], &combiner);
#else
    int unused[3];
    MPI_Type_get_envelope(type, &unused[0], &unused[1], &unused[2], &combiner);
#endif
    return combiner != MPI_COMBINER_NAMED && combiner != MPI_COMBINER_F90_REAL &&
           combiner != MPI_COMBINER_F90_COMPLEX && combiner != MPI_COMBINER_F90_INTEGER;
}

static bool is_pair(MPI_Datatype type)
{
    return type == MPI_DOUBLE_INT || type == MPI_FLOAT_INT || type == MPI_LONG_INT ||
           type == MPI_2INT || type == MPI_SHORT_INT || type == MPI_LONG_DOUBLE_INT;
}

rdp_fit rdp_builtin_fit(MPI_Op op, MPI_Datatype type)
{
    const struct builtin *builtin = find(op);
    if (!builtin)
        return RDP_FIT_YES;
    int kind = type == MPI_LOGICAL ? BOOLEAN : 1 << rdp_scalar_of(type);
    bool logical = builtin->defined_on == BOOLEAN;
    if ((builtin->defined_on & kind) || (logical && type == MPI_INT))
        return RDP_FIT_YES;
    bool takes_pairs = builtin->defined_on == 0;
    if (is_pair(type))
        return takes_pairs ? RDP_FIT_YES : RDP_FIT_NO;
    if (takes_pairs && (type == MPI_BYTE || type == MPI_CHAR))
        return RDP_FIT_NO;
    return (builtin->undefined_on & kind) || is_derived(type) ? RDP_FIT_NO : RDP_FIT_UNKNOWN;
}

const redop_kernel *rdp_builtin_kernel(MPI_Op op, MPI_Datatype type, size_t size)
{
    static const struct {
        MPI_Op op;
        int kinds;
        const redop_kernel *kernel;
    } kernels[] = {
        {MPI_SUM, REAL, &sum_f64},    {MPI_SUM, REAL, &sum_f32},   {MPI_SUM, INTEGER, &sum_u32},
        {MPI_SUM, INTEGER, &sum_u64}, {MPI_MAX, REAL, &max_f64},   {MPI_MIN, REAL, &min_f64},
        {MPI_MAX, SIGNED, &max_i32},  {MPI_MIN, SIGNED, &min_i32},
    };
    int kind = 1 << rdp_scalar_of(type);
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        if (kernels[i].op == op && (kernels[i].kinds & kind) &&
            kernels[i].kernel->element_size == size)
            return kernels[i].kernel;
    return NULL;
}
