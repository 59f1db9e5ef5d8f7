/* Turns a kernel's source into code for a card. */
#ifndef RDP_CUDA_COMPILE_H
#define RDP_CUDA_COMPILE_H

#include "devices/cuda/cubin.h"

/* A cubin for an architecture (90 for sm_90), from the disk cache or from NVRTC. Not PTX, which a
 * driver older than the toolkit refuses. The caller frees *cubin. */
int rdp_cuda_cubin(const char *name, const char *source, int architecture, int driver_version,
                   rdp_cubin *cubin);

#endif
