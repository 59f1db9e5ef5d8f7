#include "small_driver.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef unsigned long long address;
enum { INVALID_VALUE = 1, INVALID_CONTEXT = 201, DEVICE = 3 };

small_driver driver;
static void *current;

static struct {
    char *to;
    const char *from;
    size_t bytes;
} pending;

__attribute__((constructor)) static void map_memory(void)
{
    int file = memfd_create("device", 0);
    if (file < 0 || ftruncate(file, DEVICE_BYTES) != 0)
        abort();
    driver.memory = mmap(NULL, DEVICE_BYTES, PROT_NONE, MAP_SHARED, file, 0);
    driver.view = mmap(NULL, DEVICE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

static char *reach(address at)
{
    address offset = at - (uintptr_t)driver.memory;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return offset < DEVICE_BYTES ? driver.view + offset : (char *)(uintptr_t)at;
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **answers, address at)
{
    address offset = at - (uintptr_t)driver.memory;
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == 1)
            *(void **)answers[i] = offset < DEVICE_BYTES / 2 ? &driver : NULL;
        else if (attributes[i] == 2)
            *(unsigned *)answers[i] = offset < DEVICE_BYTES ? 2 : 0;
        else if (attributes[i] == 9)
            *(int *)answers[i] = DEVICE;
        else
            return INVALID_VALUE;
    }
    return 0;
}

static int count_open(bool is_valid, int change)
{
    driver.open += is_valid ? change : 0;
    return is_valid ? 0 : INVALID_CONTEXT;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    *context = &driver;
    return count_open(device == DEVICE, 1);
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
    return count_open(device == DEVICE, -1);
}

int cuCtxPushCurrent_v2(void *context)
{
    current = context;
    return count_open(context == &driver, 1);
}

int cuCtxPopCurrent_v2(void **context)
{
    *context = current;
    current = NULL;
    return count_open(*context != NULL, -1);
}

int cuStreamCreate(void **stream, unsigned flags)
{
    (void)flags;
    *stream = &pending;
    return count_open(current != NULL, 1);
}

int cuStreamDestroy_v2(void *stream)
{
    return count_open(stream == &pending, -1);
}

/* Nothing moves until the stream is waited for. */
int cuMemcpyAsync(address to, address from, size_t bytes, void *stream)
{
    pending.to = reach(to);
    pending.from = reach(from);
    pending.bytes = bytes;
    return count_open(current && stream == &pending, 0);
}

int cuStreamSynchronize(void *stream)
{
    memcpy(pending.to, pending.from, pending.bytes);
    return count_open(stream == &pending, 0);
}
