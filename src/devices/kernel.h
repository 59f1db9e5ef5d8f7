/* A kernel op's data: the same for every device. */
#ifndef RDP_KERNEL_H
#define RDP_KERNEL_H

#include "core/op.h"

#include <redop/detail/descriptor.h>

typedef struct rdp_kernel {
    redop_kernel descriptor;
    size_t element_size;
    redop_loop_ *loop;       /* for the instruction set chosen at creation */
    struct rdp_team *team;   /* NULL with one thread */
    MPI_Datatype whole_type; /* known to cover every byte of an element */
    _Alignas(64) unsigned char state[];
} rdp_kernel;

/* A datatype may leave out an element's first and last bytes. At the two ends of a buffer those
 * bytes may not exist: MPI allocates its own by the datatype's true extent. */
typedef struct rdp_margins {
    size_t before;
    size_t after;
} rdp_margins;

static inline bool rdp_kernel_by_value(const rdp_kernel *kernel)
{
    return kernel->descriptor.form == REDOP_FORM_VALUE_;
}

/* The REDOP_SCALAR_*_ kind of a whole element. */
int rdp_kernel_scalar(const rdp_kernel *kernel);

/* REDOP_ERR_TYPE unless the kernel op takes type. */
int rdp_kernel_check_type(const redop_op *op, MPI_Datatype type, rdp_margins *margins);

/* The same, at no cost for the op's own type when that is a scalar or plain bytes. */
static inline int rdp_kernel_accept(const redop_op *op, MPI_Datatype type, rdp_margins *margins)
{
    *margins = (rdp_margins){0, 0};
    if (type == op->kernel->whole_type && type != MPI_DATATYPE_NULL)
        return REDOP_SUCCESS;
    return rdp_kernel_check_type(op, type, margins);
}

#endif
