/* A device's baselines. */
#ifndef BENCH_DEVICE_CALLS_H
#define BENCH_DEVICE_CALLS_H

#include "calls.h"

call_fn call_through_host, call_device_copy, call_transfer;

#endif
