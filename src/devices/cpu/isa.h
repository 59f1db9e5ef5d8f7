/* The choice of an instruction set. */
#ifndef RDP_ISA_H
#define RDP_ISA_H

#include "devices/kernel.h"

/* The REDOP_ISA_*_ value in force: REDOP_ISA's, or else the best that this CPU has. */
int rdp_cpu_isa(int *isa);

/* The descriptor's best loop at or below that instruction set. */
int rdp_cpu_pick_loop(const redop_kernel *descriptor, redop_loop_ **loop);

/* The same for redop's own kernels, by the choice at the first call. A bad REDOP_ISA on one rank
 * must not stop that rank alone, so it means the baseline. */
redop_loop_ *rdp_cpu_builtin_loop(const redop_kernel *descriptor);

#endif
