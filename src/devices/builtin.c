#include "devices/builtin.h"
#include "devices/builtin_kernels.h"
#include "devices/recipe.h"

#include <limits.h>

static const MPI_Op ops[RDP_BUILTIN_OPS] = {
    [RDP_SUM] = MPI_SUM,   [RDP_MAX] = MPI_MAX,       [RDP_MIN] = MPI_MIN,
    [RDP_PROD] = MPI_PROD, [RDP_BAND] = MPI_BAND,     [RDP_BOR] = MPI_BOR,
    [RDP_BXOR] = MPI_BXOR, [RDP_LAND] = MPI_LAND,     [RDP_LOR] = MPI_LOR,
    [RDP_LXOR] = MPI_LXOR, [RDP_MAXLOC] = MPI_MAXLOC, [RDP_MINLOC] = MPI_MINLOC,
};

enum {
    ARITHMETIC = 1 << RDP_SUM | 1 << RDP_PROD,
    ORDERING = 1 << RDP_MAX | 1 << RDP_MIN,
    BITWISE = 1 << RDP_BAND | 1 << RDP_BOR | 1 << RDP_BXOR,
    LOGICAL = 1 << RDP_LAND | 1 << RDP_LOR | 1 << RDP_LXOR,
    LOCATING = 1 << RDP_MAXLOC | 1 << RDP_MINLOC,
};

/* One of MPI's groups of datatypes. */
struct group {
    const rdp_kernel_set *kernels;
    int defined;    /* the ops that the standard gives it */
    int extensions; /* those that some MPIs add */
};

static const struct group c_signed = {rdp_signed_kernels, ARITHMETIC | ORDERING | BITWISE | LOGICAL,
                                      0},
                          c_unsigned = {rdp_unsigned_kernels,
                                        ARITHMETIC | ORDERING | BITWISE | LOGICAL, 0},
                          other_integer = {rdp_signed_kernels, ARITHMETIC | ORDERING | BITWISE,
                                           LOGICAL},
                          real = {rdp_real_kernels, ARITHMETIC | ORDERING, 0},
                          long_real = {rdp_long_real_kernels, ARITHMETIC | ORDERING, 0},
                          complex = {rdp_complex_kernels, ARITHMETIC, 0},
                          long_complex = {rdp_long_complex_kernels, ARITHMETIC, 0},
                          c_bool = {rdp_unsigned_kernels, LOGICAL, BITWISE},
                          fortran_logical = {rdp_unsigned_kernels, LOGICAL, BITWISE},
                          byte = {rdp_unsigned_kernels, BITWISE, ARITHMETIC | ORDERING | LOGICAL},
                          real_int = {rdp_real_int_kernels, LOCATING, 0},
                          long_int = {rdp_long_int_kernels, LOCATING, 0},
                          short_int = {rdp_short_int_kernels, LOCATING, 0},
                          two_integers = {rdp_two_integer_kernels, LOCATING, 0},
                          two_reals = {rdp_two_real_kernels, LOCATING, 0};

/* The commonest come first. The standard leaves out MPI_CHAR, but every MPI takes it. */
static const struct member {
    MPI_Datatype type;
    const struct group *group;
} members[] = {
    {MPI_DOUBLE, &real},
    {MPI_FLOAT, &real},
    {MPI_INT, &c_signed},
    {MPI_LONG, &c_signed},
    {MPI_LONG_LONG, &c_signed},
    {MPI_INT64_T, &c_signed},
    {MPI_INT32_T, &c_signed},
    {MPI_DOUBLE_PRECISION, &real},
    {MPI_REAL, &real},
    {MPI_INTEGER, &other_integer},
    {MPI_UNSIGNED, &c_unsigned},
    {MPI_UNSIGNED_LONG, &c_unsigned},
    {MPI_UNSIGNED_LONG_LONG, &c_unsigned},
    {MPI_UINT64_T, &c_unsigned},
    {MPI_UINT32_T, &c_unsigned},
    {MPI_DOUBLE_INT, &real_int},
    {MPI_FLOAT_INT, &real_int},
    {MPI_2INT, &two_integers},
    {MPI_LONG_INT, &long_int},
    {MPI_SHORT_INT, &short_int},
    {MPI_LONG_DOUBLE_INT, &real_int},
    {MPI_2INTEGER, &two_integers},
    {MPI_2REAL, &two_reals},
    {MPI_2DOUBLE_PRECISION, &two_reals},
    {MPI_C_BOOL, &c_bool},
    {MPI_CXX_BOOL, &c_bool},
    {MPI_LOGICAL, &fortran_logical},
    {MPI_BYTE, &byte},
    {MPI_CHAR, CHAR_MIN < 0 ? &c_signed : &c_unsigned},
    {MPI_SHORT, &c_signed},
    {MPI_SIGNED_CHAR, &c_signed},
    {MPI_INT16_T, &c_signed},
    {MPI_INT8_T, &c_signed},
    {MPI_UNSIGNED_SHORT, &c_unsigned},
    {MPI_UNSIGNED_CHAR, &c_unsigned},
    {MPI_UINT16_T, &c_unsigned},
    {MPI_UINT8_T, &c_unsigned},
    {MPI_AINT, &other_integer},
    {MPI_OFFSET, &other_integer},
    {MPI_COUNT, &other_integer},
    {MPI_LONG_DOUBLE, &long_real},
    {MPI_C_DOUBLE_COMPLEX, &complex},
    {MPI_C_FLOAT_COMPLEX, &complex},
    {MPI_C_COMPLEX, &complex},
    {MPI_CXX_DOUBLE_COMPLEX, &complex},
    {MPI_CXX_FLOAT_COMPLEX, &complex},
    {MPI_DOUBLE_COMPLEX, &complex},
    {MPI_COMPLEX, &complex},
    {MPI_C_LONG_DOUBLE_COMPLEX, &long_complex},
    {MPI_CXX_LONG_DOUBLE_COMPLEX, &long_complex},
#ifdef MPI_REAL4
    {MPI_REAL4, &real},
#endif
#ifdef MPI_REAL8
    {MPI_REAL8, &real},
#endif
#ifdef MPI_REAL16
    {MPI_REAL16, &real},
#endif
#ifdef MPI_COMPLEX8
    {MPI_COMPLEX8, &complex},
#endif
#ifdef MPI_COMPLEX16
    {MPI_COMPLEX16, &complex},
#endif
#ifdef MPI_COMPLEX32
    {MPI_COMPLEX32, &complex},
#endif
#ifdef MPI_INTEGER1
    {MPI_INTEGER1, &other_integer},
#endif
#ifdef MPI_INTEGER2
    {MPI_INTEGER2, &other_integer},
#endif
#ifdef MPI_INTEGER4
    {MPI_INTEGER4, &other_integer},
#endif
#ifdef MPI_INTEGER8
    {MPI_INTEGER8, &other_integer},
#endif
#ifdef MPI_INTEGER16
    {MPI_INTEGER16, &other_integer},
#endif
#ifdef MPI_LOGICAL1
    {MPI_LOGICAL1, &fortran_logical},
#endif
#ifdef MPI_LOGICAL2
    {MPI_LOGICAL2, &fortran_logical},
#endif
#ifdef MPI_LOGICAL4
    {MPI_LOGICAL4, &fortran_logical},
#endif
#ifdef MPI_LOGICAL8
    {MPI_LOGICAL8, &fortran_logical},
#endif
#ifdef MPI_LOGICAL16
    {MPI_LOGICAL16, &fortran_logical},
#endif
};

static int index_of(MPI_Op op)
{
    int i = 0;
    while (i < RDP_BUILTIN_OPS && ops[i] != op)
        i++;
    return i;
}

bool rdp_op_is_builtin(MPI_Op op)
{
    return index_of(op) < RDP_BUILTIN_OPS;
}

static const struct group *group_of(MPI_Datatype type, size_t size)
{
    /* An MPI built without Fortran has MPI_DATATYPE_NULL for Fortran's types. */
    if (type == MPI_DATATYPE_NULL)
        return NULL;
    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        if (members[i].type == type)
            return members[i].group;
    /* Which format a kind wider than double has, only the MPI's Fortran compiler knows. */
    int combiner = rdp_combiner_of(type);
    if (combiner == MPI_COMBINER_F90_REAL && size <= sizeof(double))
        return &real;
    if (combiner == MPI_COMBINER_F90_COMPLEX && size <= 2 * sizeof(double))
        return &complex;
    return combiner == MPI_COMBINER_F90_INTEGER ? &other_integer : NULL;
}

static const redop_kernel *kernel_of(const struct group *group, int op, size_t size)
{
    if (!group || !(group->defined & 1 << op))
        return NULL;
    /* .TRUE. is 1 or -1, as the Fortran compiler likes. The bitwise ops keep either. */
    if (group == &fortran_logical)
        op += RDP_BAND - RDP_LAND;
    const rdp_kernel_set *set = group->kernels;
    while (set->size != 0 && set->size != size)
        set++;
    return set->of[op];
}

const redop_kernel *rdp_builtin_kernel(MPI_Op op, MPI_Datatype type, size_t size)
{
    int index = index_of(op);
    return index < RDP_BUILTIN_OPS ? kernel_of(group_of(type, size), index, size) : NULL;
}

rdp_fit rdp_builtin_fit(MPI_Op op, MPI_Datatype type)
{
    int index = index_of(op);
    if (index == RDP_BUILTIN_OPS)
        return RDP_FIT_YES;
    MPI_Count lower_bound, extent;
    if (type == MPI_DATATYPE_NULL || MPI_Type_get_extent_x(type, &lower_bound, &extent))
        return RDP_FIT_NO;
    const struct group *group = group_of(type, (size_t)extent);
    if (kernel_of(group, index, (size_t)extent))
        return RDP_FIT_YES;
    bool possible = group ? (group->defined | group->extensions) & 1 << index
                          : rdp_combiner_is_predefined(rdp_combiner_of(type));
    return possible ? RDP_FIT_UNKNOWN : RDP_FIT_NO;
}
