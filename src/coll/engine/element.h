/* What an op makes of a datatype, and how its elements travel. */
#ifndef RDP_ELEMENT_H
#define RDP_ELEMENT_H

#include "devices/kernel.h"
#include "devices/typemap.h"

/* The largest element that the engine takes. */
#define RDP_MAX_FAST_ELEMENT ((size_t)64 << 10)

typedef enum rdp_form {
    RDP_DENSE,  /* as they are */
    RDP_PADDED, /* as they are, but their holes are never written back */
    RDP_PACKED, /* without their holes, and they are spread out again for the op */
} rdp_form;

typedef struct rdp_element {
    rdp_form form;
    /* The op is the program's MPI_Op. As in the MPI's own collectives it gets whole buffers, and
     * may use its left operand as scratch. */
    bool is_foreign;
    size_t size;            /* as it travels */
    uint64_t layout;        /* a hash of where its data is as it travels */
    const rdp_typemap *map; /* NULL if dense */
    redop_loop_ *loop;      /* three operands; NULL if the op has only two */
    uintptr_t misalignment; /* address bits that the loop needs clear */
} rdp_element;

int rdp_element_examine(const char *caller, const redop_op *op, MPI_Datatype type,
                        rdp_element *element);

/* An error if the op does not take the datatype. After success, release it. */
static inline int rdp_element_of(const char *caller, const redop_op *op, MPI_Datatype type,
                                 rdp_element *element)
{
    const rdp_kernel *kernel = op->kernel;
    *element = (rdp_element){.form = RDP_DENSE};
    if (kernel && rdp_kernel_by_value(kernel)) {
        element->loop = kernel->loop;
        element->misalignment = kernel->descriptor.element_alignment - 1;
    }
    if (!kernel || type != kernel->whole_type || type == MPI_DATATYPE_NULL)
        return rdp_element_examine(caller, op, type, element);
    element->size = kernel->element_size;
    return REDOP_SUCCESS;
}

static inline void rdp_element_release(const rdp_element *element)
{
    if (element->map)
        rdp_typemap_release(element->map);
}

#endif
