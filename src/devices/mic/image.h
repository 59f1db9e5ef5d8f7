/* LLVM's offload runtime ends the process when it cannot find a region's device code. This reads
 * the loaded programs and libraries to find that out beforehand. */
#ifndef RDP_IMAGE_H
#define RDP_IMAGE_H

#include <stdint.h>

/* REDOP_ERR_NO_DEVICE, with the cause and the cure, if it is unsafe to launch the region of the
 * named kernel, whose host code is at address. */
int rdp_image_check(const char *kernel, uintptr_t address);

#endif
