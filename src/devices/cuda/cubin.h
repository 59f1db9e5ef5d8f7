/* Reads NVRTC's machine code. */
#ifndef RDP_CUDA_CUBIN_H
#define RDP_CUDA_CUBIN_H

#include <stddef.h>

typedef struct rdp_cubin {
    char *bytes;
    size_t size;
} rdp_cubin;

/* The stack that each thread of its kernel needs, or 0 if it names none. */
size_t rdp_cubin_stack_bytes(rdp_cubin cubin);

#endif
