/* The back end's entries for memory: whose it is, allocation, and sharing through CUDA IPC. */
#ifndef RDP_CUDA_MEMORY_H
#define RDP_CUDA_MEMORY_H

#include "devices/backend.h"

int rdp_cuda_locate(int index, const void *pointer, size_t bytes, rdp_space *space);
int rdp_cuda_allocate(int index, rdp_space space, size_t bytes, void **pointer);
void rdp_cuda_release(int index, rdp_space space, void *pointer);
int rdp_cuda_export(int index, const void *pointer, rdp_export *name);
int rdp_cuda_import(int index, const rdp_export *name, void **pointer);
void rdp_cuda_close_import(int index, const rdp_export *name, void *pointer);

#endif
