#include "device.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { FENCE = 0xa5 };

struct memory {
    const char *name;
    void (*start)(void);
    void *(*allocate)(size_t bytes);
    void (*release)(void *pointer);
    void (*copy)(void *to, const void *from, size_t bytes, bool to_device);
};

static void *library;
static int chosen_index;

static void (*function(const char *name))(void)
{
    void *symbol = dlsym(library, name);
    EXPECT(symbol, "no symbol %s", name);
    void (*found)(void);
    memcpy(&found, &symbol, sizeof symbol);
    return found;
}

#define CALL(result, name, parameters, ...) ((result(*) parameters)function(name))(__VA_ARGS__)

static void host_start(void)
{
}

static void *host_allocate(size_t bytes)
{
    void *pointer = NULL;
    EXPECT(posix_memalign(&pointer, 256, bytes) == 0, "no memory");
    return pointer;
}

static void host_copy(void *to, const void *from, size_t bytes, bool to_device)
{
    (void)to_device;
    memcpy(to, from, bytes);
}

#define DRIVER(name, parameters, ...)                                                              \
    EXPECT(CALL(int, name, parameters, __VA_ARGS__) == 0, "%s failed", name)

/* A context is current only within each helper, so redop has to find its own. */
static void *context;

static void cuda_start(void)
{
    library = dlopen("libcuda.so.1", RTLD_NOW);
    EXPECT(library, "%s", dlerror());
    int device;
    DRIVER("cuInit", (unsigned), 0);
    DRIVER("cuDeviceGet", (int *, int), &device, chosen_index);
    DRIVER("cuDevicePrimaryCtxRetain", (void **, int), &context, device);
}

static void cuda_enter(void)
{
    DRIVER("cuCtxPushCurrent_v2", (void *), context);
}

static void cuda_leave(void)
{
    void *popped;
    DRIVER("cuCtxPopCurrent_v2", (void **), &popped);
}

static void *cuda_allocate(size_t bytes)
{
    uint64_t address = 0;
    cuda_enter();
    DRIVER("cuMemAlloc_v2", (uint64_t *, size_t), &address, bytes);
    cuda_leave();
    return (void *)(uintptr_t)address;
}

static void cuda_release(void *pointer)
{
    cuda_enter();
    DRIVER("cuMemFree_v2", (uint64_t), (uintptr_t)pointer);
    cuda_leave();
}

static void cuda_copy(void *to, const void *from, size_t bytes, bool to_device)
{
    cuda_enter();
    if (to_device) {
        DRIVER("cuMemcpyHtoD_v2", (uint64_t, const void *, size_t), (uintptr_t)to, from, bytes);
        /* From pageable memory, that call may return before the bytes arrive. */
        DRIVER("cuStreamSynchronize", (void *), NULL);
    } else {
        DRIVER("cuMemcpyDtoH_v2", (void *, uint64_t, size_t), to, (uintptr_t)from, bytes);
    }
    cuda_leave();
}

static void mic_start(void)
{
    library = RTLD_DEFAULT;
}

static void *mic_allocate(size_t bytes)
{
    void *pointer = CALL(void *, "omp_target_alloc", (size_t, int), bytes, chosen_index);
    EXPECT_OK(redop_register_memory(pointer, bytes, REDOP_DEVICE_MIC, chosen_index));
    return pointer;
}

static void mic_release(void *pointer)
{
    EXPECT_OK(redop_unregister_memory(pointer));
    CALL(void, "omp_target_free", (void *, int), pointer, chosen_index);
}

static void mic_copy(void *to, const void *from, size_t bytes, bool to_device)
{
    int host = CALL(int, "omp_get_initial_device", (void), );
    int result =
        CALL(int, "omp_target_memcpy", (void *, const void *, size_t, size_t, size_t, int, int), to,
             from, bytes, 0, 0, to_device ? chosen_index : host, to_device ? host : chosen_index);
    EXPECT(result == 0, "omp_target_memcpy failed");
}

static const struct memory memories[] = {
    [REDOP_DEVICE_CPU] = {"cpu", host_start, host_allocate, free, host_copy},
    [REDOP_DEVICE_CUDA] = {"cuda", cuda_start, cuda_allocate, cuda_release, cuda_copy},
    [REDOP_DEVICE_MIC] = {"mic", mic_start, mic_allocate, mic_release, mic_copy},
};

redop_device device_kind(void)
{
    static int kind = -1;
    if (kind >= 0)
        return kind;
    const char *name = getenv("TEST_DEVICE");
    for (kind = REDOP_DEVICE_MIC; kind >= 0; kind--)
        if (strcmp(name ? name : "cpu", memories[kind].name) == 0)
            break;
    EXPECT(kind >= 0, "TEST_DEVICE is %s: set it to cpu, cuda or mic", name);
    if (redop_pick_device(kind, MPI_COMM_WORLD, &chosen_index)) {
        EXPECT(!getenv("TEST_DEVICE_REQUIRED"), "%s", redop_last_error());
        harness_skip(redop_last_error());
    }
    memories[kind].start();
    return kind;
}

int device_index(void)
{
    device_kind();
    return chosen_index;
}

static const struct memory *memory_of(const buffer *tested)
{
    return &memories[tested->on_device ? device_kind() : REDOP_DEVICE_CPU];
}

buffer buffer_make(bool on_device, size_t offset, const void *contents, size_t size)
{
    buffer made = {.size = size, .on_device = on_device};
    size_t total = offset + size > 0 ? offset + size : 1;
    char *image = host_allocate(total);
    memset(image, FENCE, total);
    memcpy(image + offset, contents, size);
    made.allocation = memory_of(&made)->allocate(total);
    made.bytes = made.allocation + offset;
    memory_of(&made)->copy(made.allocation, image, total, true);
    free(image);
    return made;
}

void buffer_expect(const buffer *tested, const void *expected, const char *what)
{
    size_t offset = (size_t)(tested->bytes - tested->allocation), total = offset + tested->size;
    if (total == 0)
        return;
    unsigned char *image = host_allocate(total);
    memory_of(tested)->copy(image, tested->allocation, total, false);
    for (size_t i = 0; i < offset; i++)
        EXPECT(image[i] == FENCE, "%s: a byte before the buffer changed", what);
    if (memcmp(image + offset, expected, tested->size) != 0) {
        size_t i = 0;
        while (image[offset + i] == ((const unsigned char *)expected)[i])
            i++;
        ck_abort_msg("%s: byte %zu of %zu is wrong, on the %s at offset %zu", what, i, tested->size,
                     tested->on_device ? "device" : "host", offset);
    }
    free(image);
}

void buffer_free(buffer *tested)
{
    memory_of(tested)->release(tested->allocation);
}
