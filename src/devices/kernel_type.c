/* Which datatypes a kernel op takes. */
#include "devices/kernel.h"
#include "devices/layout.h"

#include <limits.h>

/* A pointer form's NAME_elem is a whole element only if the sizes agree, and even then a byte may
 * be just a way to address one. */
int rdp_kernel_scalar(const rdp_kernel *kernel)
{
    bool whole = kernel->element_size == kernel->descriptor.element_size;
    return whole && (rdp_kernel_by_value(kernel) || kernel->element_size > 1)
               ? kernel->descriptor.scalar
               : REDOP_SCALAR_NONE_;
}

static bool scalar_matches(int scalar, size_t size, MPI_Datatype type)
{
    int given = rdp_scalar_of(type);
    if (scalar == REDOP_SCALAR_CHAR_ && given != scalar)
        scalar = CHAR_MIN < 0 ? REDOP_SCALAR_SIGNED_ : REDOP_SCALAR_UNSIGNED_;
    return given == scalar || (scalar == REDOP_SCALAR_UNSIGNED_ && size == 1 && type == MPI_BYTE);
}

int rdp_kernel_check_type(const redop_op *op, MPI_Datatype type, rdp_margins *margins)
{
    const rdp_kernel *kernel = op->kernel;
    MPI_Count size = (MPI_Count)kernel->element_size;
    rdp_layout layout;
    int status = rdp_layout_of(type, &layout);
    if (status)
        return status;

    char name[MPI_MAX_OBJECT_NAME], wanted[MPI_MAX_OBJECT_NAME];
    int scalar = rdp_kernel_scalar(kernel);
    if (scalar != REDOP_SCALAR_NONE_ && type != op->type &&
        (layout.size != size || !scalar_matches(scalar, kernel->element_size, type))) {
        rdp_type_name(type, name);
        rdp_type_name(rdp_scalar_type(scalar, kernel->element_size), wanted);
        return RDP_FAIL(REDOP_ERR_TYPE, "kernel %s was given %s: pass %s or redop_mpi_type(op)",
                        kernel->descriptor.name, name, wanted);
    }
    if (layout.extent != size || layout.size == 0 || layout.first < 0 || layout.end > size) {
        rdp_type_name(type, name);
        return RDP_FAIL(REDOP_ERR_TYPE,
                        "kernel %s has elements of %lld bytes, but was given %s with an extent of "
                        "%lld and data in bytes %lld to %lld: pass redop_mpi_type(op), or a "
                        "datatype resized to the element",
                        kernel->descriptor.name, (long long)size, name, (long long)layout.extent,
                        (long long)layout.first, (long long)layout.end);
    }
    *margins = (rdp_margins){(size_t)layout.first, (size_t)(size - layout.end)};
    return REDOP_SUCCESS;
}
