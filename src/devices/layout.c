#include "devices/layout.h"
#include "core/error.h"

#include <redop/detail/descriptor.h>
#include <stdio.h>

int rdp_layout_of(MPI_Datatype type, rdp_layout *layout)
{
    if (type == MPI_DATATYPE_NULL)
        return RDP_FAIL(REDOP_ERR_TYPE, "the datatype is MPI_DATATYPE_NULL");
    MPI_Count size, lower_bound, extent, first, true_extent;
    int status = RDP_MPI(MPI_Type_size_x, type, &size);
    if (!status)
        status = RDP_MPI(MPI_Type_get_extent_x, type, &lower_bound, &extent);
    if (!status)
        status = RDP_MPI(MPI_Type_get_true_extent_x, type, &first, &true_extent);
    if (!status)
        *layout = (rdp_layout){size, extent, first, first + true_extent};
    return status;
}

size_t rdp_layout_span(const rdp_layout *layout, size_t count, ptrdiff_t *offset)
{
    MPI_Count last = (MPI_Count)(count - 1) * layout->extent;
    *offset = (ptrdiff_t)(layout->first + (last < 0 ? last : 0));
    return (size_t)(layout->end - layout->first + (last < 0 ? -last : last));
}

/* The commonest come first, and so does the one to prefer for each kind and size. */
static const struct basic_type {
    MPI_Datatype type;
    int scalar;
} basic_types[] = {
    {MPI_DOUBLE, REDOP_SCALAR_REAL_},
    {MPI_FLOAT, REDOP_SCALAR_REAL_},
    {MPI_INT, REDOP_SCALAR_SIGNED_},
    {MPI_LONG, REDOP_SCALAR_SIGNED_},
    {MPI_LONG_LONG, REDOP_SCALAR_SIGNED_},
    {MPI_INT64_T, REDOP_SCALAR_SIGNED_},
    {MPI_INT32_T, REDOP_SCALAR_SIGNED_},
    {MPI_DOUBLE_PRECISION, REDOP_SCALAR_REAL_},
    {MPI_REAL, REDOP_SCALAR_REAL_},
    {MPI_INTEGER, REDOP_SCALAR_SIGNED_},
    {MPI_UNSIGNED, REDOP_SCALAR_UNSIGNED_},
    {MPI_UNSIGNED_LONG, REDOP_SCALAR_UNSIGNED_},
    {MPI_UNSIGNED_LONG_LONG, REDOP_SCALAR_UNSIGNED_},
    {MPI_UINT64_T, REDOP_SCALAR_UNSIGNED_},
    {MPI_UINT32_T, REDOP_SCALAR_UNSIGNED_},
    {MPI_SHORT, REDOP_SCALAR_SIGNED_},
    {MPI_SIGNED_CHAR, REDOP_SCALAR_SIGNED_},
    {MPI_INT16_T, REDOP_SCALAR_SIGNED_},
    {MPI_INT8_T, REDOP_SCALAR_SIGNED_},
    {MPI_UNSIGNED_SHORT, REDOP_SCALAR_UNSIGNED_},
    {MPI_UNSIGNED_CHAR, REDOP_SCALAR_UNSIGNED_},
    {MPI_UINT16_T, REDOP_SCALAR_UNSIGNED_},
    {MPI_UINT8_T, REDOP_SCALAR_UNSIGNED_},
    {MPI_AINT, REDOP_SCALAR_SIGNED_},
    {MPI_OFFSET, REDOP_SCALAR_SIGNED_},
    {MPI_COUNT, REDOP_SCALAR_SIGNED_},
    {MPI_LONG_DOUBLE, REDOP_SCALAR_REAL_},
    {MPI_CHAR, REDOP_SCALAR_CHAR_},
    {MPI_C_BOOL, REDOP_SCALAR_BOOL_},
    {MPI_CXX_BOOL, REDOP_SCALAR_BOOL_},
    {MPI_C_FLOAT_COMPLEX, REDOP_SCALAR_COMPLEX_},
    {MPI_C_DOUBLE_COMPLEX, REDOP_SCALAR_COMPLEX_},
    {MPI_CXX_FLOAT_COMPLEX, REDOP_SCALAR_COMPLEX_},
    {MPI_CXX_DOUBLE_COMPLEX, REDOP_SCALAR_COMPLEX_},
    {MPI_COMPLEX, REDOP_SCALAR_COMPLEX_},
    {MPI_DOUBLE_COMPLEX, REDOP_SCALAR_COMPLEX_},
#ifdef MPI_REAL8
    {MPI_REAL8, REDOP_SCALAR_REAL_},
    {MPI_REAL4, REDOP_SCALAR_REAL_},
#endif
#ifdef MPI_INTEGER8
    {MPI_INTEGER8, REDOP_SCALAR_SIGNED_},
    {MPI_INTEGER4, REDOP_SCALAR_SIGNED_},
    {MPI_INTEGER2, REDOP_SCALAR_SIGNED_},
    {MPI_INTEGER1, REDOP_SCALAR_SIGNED_},
#endif
};

enum { BASIC_TYPE_COUNT = sizeof basic_types / sizeof *basic_types };

int rdp_scalar_of(MPI_Datatype type)
{
    /* An MPI built without Fortran has MPI_DATATYPE_NULL for Fortran's types. */
    for (int i = 0; i < BASIC_TYPE_COUNT && type != MPI_DATATYPE_NULL; i++)
        if (basic_types[i].type == type)
            return basic_types[i].scalar;
    return REDOP_SCALAR_NONE_;
}

MPI_Datatype rdp_scalar_type(int scalar, size_t size)
{
    for (int i = 0; i < BASIC_TYPE_COUNT; i++) {
        const struct basic_type *basic = &basic_types[i];
        int bytes;
        if (basic->scalar == scalar && basic->type != MPI_DATATYPE_NULL &&
            MPI_Type_size(basic->type, &bytes) == MPI_SUCCESS && (size_t)bytes == size)
            return basic->type;
    }
    return MPI_DATATYPE_NULL;
}

void rdp_type_name(MPI_Datatype type, char name[MPI_MAX_OBJECT_NAME])
{
    int length = 0;
    if (MPI_Type_get_name(type, name, &length) != MPI_SUCCESS || length == 0)
        snprintf(name, MPI_MAX_OBJECT_NAME, "a derived datatype");
}
