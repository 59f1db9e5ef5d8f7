/* A device's baselines. */
#ifndef BENCH_DEVICE_CALLS_H
#define BENCH_DEVICE_CALLS_H

#include "contender.h"

extern const call_steps host_route_steps, device_copy_steps, transfer_steps;

#endif
