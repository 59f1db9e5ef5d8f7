/* Kernels on the CPU. */
#ifndef RDP_CPU_H
#define RDP_CPU_H

#include "devices/backend.h"

extern const rdp_device rdp_cpu;

/* Has only name, count and describe. */
extern const rdp_backend rdp_cpu_listing;

/* The REDOP_ISA_*_ value in force: REDOP_ISA's, or else the best that this CPU has. */
int rdp_cpu_isa(int *isa);

/* The descriptor's best loop at or below that instruction set. */
int rdp_cpu_pick_loop(const redop_kernel *descriptor, redop_loop_ **loop);

/* Ends the kernel's threads. */
void rdp_cpu_release(rdp_kernel *kernel);

#endif
