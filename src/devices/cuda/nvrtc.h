/* Finds and loads NVRTC, on first use. */
#ifndef RDP_CUDA_NVRTC_H
#define RDP_CUDA_NVRTC_H

#include "devices/cuda/api.h"

typedef struct rdp_nvrtc {
    RDP_NVRTC_FUNCTIONS(RDP_CUDA_MEMBER)
    int version;         /* 1000 * major + 10 * minor, as the driver counts */
    long long file_size; /* tells patch releases apart */
} rdp_nvrtc;

/* The newest NVRTC that can make code for *architecture (90 for sm_90) which a driver of this
 * version loads; INT_MAX is any driver. *architecture becomes the one to compile for: itself, or an
 * earlier one of its family, whose cubins it runs. */
int rdp_nvrtc_find(int driver_version, int *architecture, const rdp_nvrtc **nvrtc);

#endif
