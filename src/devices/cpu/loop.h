/* Runs a kernel's loop on operands of any alignment, with or without holes. */
#ifndef RDP_LOOP_H
#define RDP_LOOP_H

#include "devices/kernel.h"
#include "devices/typemap.h"

typedef struct rdp_loop {
    const redop_kernel *descriptor;
    redop_loop_ *function;
    size_t size;
    const rdp_kernel *kernel; /* for the state and the team; NULL for a built-in op */
} rdp_loop;

static inline rdp_loop rdp_loop_of_kernel(const rdp_kernel *kernel)
{
    return (rdp_loop){&kernel->descriptor, kernel->loop, kernel->element_size, kernel};
}

/* False unless op is a built-in one, and redop has a kernel for it on type. */
bool rdp_loop_of_builtin(MPI_Op op, MPI_Datatype type, rdp_loop *loop, const rdp_typemap **map);

/* inout = in (op) inout. map fits the element, or is NULL if every byte may be read and written. */
int rdp_loop_apply(const rdp_loop *loop, const rdp_typemap *map, const void *in, void *inout,
                   size_t count);

#endif
