/* The accelerator that --device names, as an application would drive it. */
#ifndef BENCH_DEVICE_H
#define BENCH_DEVICE_H

#include "accelerator.h"

/* The chosen one, and this rank's index among those of its kind. */
extern accelerator device;
extern int device_index;

/* Collective. Gives the device's name. For the CPU it does nothing. */
bool open_device(redop_device kind, char *name, size_t room);
void close_device(void);

#endif
