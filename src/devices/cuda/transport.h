/* The back end's mpi_takes_device_memory. */
#ifndef RDP_CUDA_TRANSPORT_H
#define RDP_CUDA_TRANSPORT_H

#include <stdbool.h>

int rdp_cuda_mpi_takes_device_memory(bool *takes);

#endif
