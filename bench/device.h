/* The accelerator that --device names, as an application would drive it. */
#ifndef BENCH_DEVICE_H
#define BENCH_DEVICE_H

#include "calls.h"
#include "kernels.h"

typedef struct {
    bool (*open)(int index);
    void (*close)(void); /* also after a failed open; may be NULL */
    kernel_finder *find_kernel;
    memory_kind memory;
    memory_kind staging; /* the host memory that it copies to and from fastest */
    void (*copy)(void *to, const void *from, size_t bytes); /* within the device; waits */
} accelerator;

extern const accelerator cuda_accelerator, mic_accelerator;

/* Brings in the OpenMP runtime, without which redop sees no MIC device. */
bool load_offload_module(void);

/* The chosen one, and this rank's index among those of its kind. */
extern accelerator device;
extern int device_index;

/* Collective. Gives the device's name. For the CPU it does nothing. */
bool open_device(redop_device kind, char *name, size_t room);
void close_device(void);

call_fn call_through_host, call_device_copy, call_transfer;

#endif
