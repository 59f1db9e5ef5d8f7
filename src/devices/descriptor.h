/* Reads the redop_kernel that some release's macros compiled into a program. */
#ifndef RDP_DESCRIPTOR_H
#define RDP_DESCRIPTOR_H

#include <redop.h>
#include <redop/detail/descriptor.h>

/* Checks it, and copies it with zeros in the fields that it is too old to have. It needs no MPI. */
int rdp_descriptor_read(const char *caller, const redop_kernel *given, redop_kernel *copy);

#endif
