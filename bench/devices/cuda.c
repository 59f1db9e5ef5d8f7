/* The few calls of the CUDA driver that the benchmark makes, so that it builds with no toolkit. */
#include "accelerator.h"
#include "support/failure.h"
#include "support/util.h"

#include <dlfcn.h>

typedef unsigned long long device_address;

/* X(function, version suffix, parameters) */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuInit, , (unsigned))                                                                        \
    X(cuGetErrorString, , (int, const char **))                                                    \
    X(cuDeviceGet, , (int *, int))                                                                 \
    X(cuDevicePrimaryCtxRetain, , (void **, int))                                                  \
    X(cuDevicePrimaryCtxRelease, _v2, (int))                                                       \
    X(cuCtxPushCurrent, _v2, (void *))                                                             \
    X(cuCtxPopCurrent, _v2, (void **))                                                             \
    X(cuStreamSynchronize, , (void *))                                                             \
    X(cuMemAlloc, _v2, (device_address *, size_t))                                                 \
    X(cuMemFree, _v2, (device_address))                                                            \
    X(cuMemHostAlloc, , (void **, size_t, unsigned))                                               \
    X(cuMemFreeHost, , (void *))                                                                   \
    X(cuMemcpyAsync, , (device_address, device_address, size_t, void *))

#define DECLARE(function, suffix, parameters) static int(*function) parameters;
DRIVER_FUNCTIONS(DECLARE)

static int card;
static void *context;

static bool check(int result, const char *call)
{
    if (result == 0)
        return true;
    const char *cause = NULL;
    cuGetErrorString(result, &cause);
    return fail("%s failed on rank %d with CUDA error %d: %s", call, world_rank, result,
                cause ? cause : "unknown");
}

#define CALL(function, ...) check(function(__VA_ARGS__), #function)

static bool look_up(void *driver, const char *name, void *function)
{
    void *symbol = dlsym(driver, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol || fail("the CUDA driver has no %s", name);
}

static bool open_card(accelerator *self, int index)
{
    (void)self;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return fail("--device cuda needs NVIDIA's driver: %s", dlerror());
#define LOOK_UP(function, suffix, parameters) look_up(driver, #function #suffix, &function) &&
    return DRIVER_FUNCTIONS(LOOK_UP) CALL(cuInit, 0) && CALL(cuDeviceGet, &card, index) &&
           CALL(cuDevicePrimaryCtxRetain, &context, card) && CALL(cuCtxPushCurrent, context);
}

static void close_card(void)
{
    if (context) {
        CALL(cuCtxPopCurrent, &context);
        CALL(cuDevicePrimaryCtxRelease, card);
    }
}

static void *allocate(size_t bytes)
{
    device_address address;
    return CALL(cuMemAlloc, &address, bytes) ? (void *)(uintptr_t)address : NULL;
}

static void release(void *base)
{
    CALL(cuMemFree, (uintptr_t)base);
}

static void *allocate_pinned(size_t bytes)
{
    void *base;
    return CALL(cuMemHostAlloc, &base, bytes, 0) ? base : NULL;
}

static void release_pinned(void *base)
{
    CALL(cuMemFreeHost, base);
}

/* In any direction: the driver knows whose an address is. */
static void copy(void *to, const void *from, size_t bytes)
{
    if (CALL(cuMemcpyAsync, (uintptr_t)to, (uintptr_t)from, bytes, NULL))
        CALL(cuStreamSynchronize, NULL);
}

const accelerator cuda_accelerator = {
    .open = open_card,
    .close = close_card,
    .find_kernel = find_kernel,
    .memory = {allocate, release, copy, copy, .on_device = true},
    .staging = {.allocate = allocate_pinned, .release = release_pinned},
    .copy = copy,
};
