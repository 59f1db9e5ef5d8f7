/* Ops on the CPU. */
#ifndef RDP_CPU_H
#define RDP_CPU_H

#include "devices/backend.h"
#include "devices/cpu/isa.h"

/* Takes a program's or an MPI's buffers, whose holes it keeps and whose ends may be absent. */
extern const rdp_device rdp_cpu;

/* inout = in (op) inout on the CPU, whatever the op's binding, for host memory of redop's own: the
 * elements are whole, and their holes may be overwritten. Any alignment; in differs from inout. A
 * wrapped op from MPI_Op_create may write to `in`. */
int rdp_apply_whole(const redop_op *op, const void *in, void *inout, size_t count,
                    MPI_Datatype type);

/* Has only name, count and describe. */
extern const rdp_backend rdp_cpu_listing;

/* Ends the kernel's threads. */
void rdp_cpu_release(rdp_kernel *kernel);

#endif
