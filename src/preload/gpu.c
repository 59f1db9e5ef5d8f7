#include "preload/gpu.h"
#include "preload/bind.h"

#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

static int has_name(struct dl_phdr_info *object, size_t size, void *start)
{
    (void)size;
    return strncmp(basename(object->dlpi_name), start, strlen(start)) == 0;
}

static bool is_loaded(const char *start_of_name)
{
    return dl_iterate_phdr(has_name, (void *)start_of_name);
}

static int read_load_count(struct dl_phdr_info *object, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = object->dlpi_adds;
    return 1;
}

bool rdp_gpu_memory_is_likely(void)
{
    static const char *const queries[] = {"MPIX_Query_cuda_support", "MPIX_Query_rocm_support",
                                          "MPIX_Query_hip_support", "MPIX_Query_ze_support"};
    /* Looking in vain takes as long as the rest of a set-up, and only a new library can change it.
     */
    static atomic_ullong loads_when_absent[sizeof queries / sizeof *queries];
    unsigned long long loads = 0;
    dl_iterate_phdr(read_load_count, &loads);
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
        if (loads_when_absent[i] == loads)
            continue;
        rdp_function *query = rdp_as_function(rdp_look_up(RTLD_DEFAULT, queries[i]));
        if (!query)
            loads_when_absent[i] = loads;
        else if (((int (*)(void))query)())
            return true;
    }
    /* Cray MPICH, Intel MPI and MVAPICH are switched by the environment. */
    static const char *const switches[] = {"MPICH_GPU_SUPPORT_ENABLED", "I_MPI_OFFLOAD",
                                           "MV2_USE_CUDA", "MV2_USE_ROCM", "MVP_ENABLE_GPU"};
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++) {
        const char *value = getenv(switches[i]);
        if (value && *value && strcmp(value, "0") != 0)
            return true;
    }
    return is_loaded("libhsa-runtime64.so") || is_loaded("libze_loader.so");
}

/* The program's static data, its break and its first stack. Most short buffers lie there, and are
 * spared the loader's lock. Linux maps nothing within 128 MiB of that stack's top. */
static uintptr_t image_start, stack_top;
enum { STACK_BYTES = 64 << 20 };

static struct link_map *last_own_object;

__attribute__((constructor)) static void look_at_process(void)
{
    image_start = getauxval(AT_PHDR);
    stack_top = getauxval(AT_RANDOM);
    dladdr1(&last_own_object, &(Dl_info){0}, (void **)&last_own_object, RTLD_DL_LINKMAP);
    /* Those that follow came with this library, and stay with it. */
    while (last_own_object && last_own_object->l_next)
        last_own_object = last_own_object->l_next;
}

static bool is_plainly_host(uintptr_t address)
{
    return stack_top - address < STACK_BYTES ||
           (address >= image_start && address < (uintptr_t)sbrk(0));
}

static _Atomic(void *) found_driver;
static atomic_ullong loads_seen;

/* The driver may come at any time, so look again whenever a library has been loaded. */
static void *loaded_driver(void)
{
    if (found_driver)
        return found_driver;
    unsigned long long loads = 0;
    dl_iterate_phdr(read_load_count, &loads);
    if (loads != loads_seen) {
        void *found =
            is_loaded("libcuda.so") ? dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (found)
            found_driver = found;
        loads_seen = loads;
    }
    return found_driver;
}

/* The loader appends to its list, and in most programs this library is the last to come. */
bool rdp_cuda_may_be_loaded(void)
{
    if (!loads_seen)
        loaded_driver();
    return found_driver || !last_own_object ||
           __atomic_load_n(&last_own_object->l_next, __ATOMIC_RELAXED);
}

typedef unsigned long long cu_address;
enum { CU_CONTEXT = 1, CU_MEMORY_TYPE = 2, CU_DEVICE_ORDINAL = 9 };
enum { CU_MEMORY_DEVICE = 2, CU_STREAM_NON_BLOCKING = 1 };

typedef struct place {
    void *context; /* NULL for pooled and mapped memory, which belongs to a device */
    unsigned type;
    int device;
} place;

/* Before the program has started the driver, this fails and leaves the type 0. */
static place place_of(void *driver, const void *address)
{
    static _Atomic(rdp_function *) ask;
    if (!ask)
        ask = rdp_as_function(rdp_look_up(driver, "cuPointerGetAttributes"));
    place found = {0};
    int attributes[] = {CU_CONTEXT, CU_MEMORY_TYPE, CU_DEVICE_ORDINAL};
    void *answers[] = {&found.context, &found.type, &found.device};
    if (ask)
        ((int (*)(unsigned, int *, void **, cu_address))ask)(3, attributes, answers,
                                                             (uintptr_t)address);
    return found;
}

bool rdp_is_cuda_memory(const void *address)
{
    if (is_plainly_host((uintptr_t)address))
        return false;
    void *driver = loaded_driver();
    return driver && place_of(driver, address).type == CU_MEMORY_DEVICE;
}

/* Every driver that has unified addresses has these functions. */
#define SUCCEEDS(name, parameters, ...)                                                            \
    (((int(*) parameters)rdp_as_function(dlsym(driver, #name)))(__VA_ARGS__) == 0)

/* On a stream of its own, since the default one would wait for the program's kernels. */
static bool copy_in_context(void *driver, void *context, void *to, const void *from, size_t bytes)
{
    if (!SUCCEEDS(cuCtxPushCurrent_v2, (void *), context))
        return false;
    void *stream;
    bool copied = SUCCEEDS(cuStreamCreate, (void **, unsigned), &stream, CU_STREAM_NON_BLOCKING);
    if (copied) {
        copied = SUCCEEDS(cuMemcpyAsync, (cu_address, cu_address, size_t, void *), (uintptr_t)to,
                          (uintptr_t)from, bytes, stream) &&
                 SUCCEEDS(cuStreamSynchronize, (void *), stream);
        copied = SUCCEEDS(cuStreamDestroy_v2, (void *), stream) && copied;
    }
    return SUCCEEDS(cuCtxPopCurrent_v2, (void **), &context) && copied;
}

bool rdp_cuda_memory_copy(void *to, const void *from, size_t bytes, const void *on_device)
{
    void *driver = loaded_driver();
    place at = place_of(driver, on_device);
    if (at.context)
        return copy_in_context(driver, at.context, to, from, bytes);
    int device;
    if (!SUCCEEDS(cuDeviceGet, (int *, int), &device, at.device) ||
        !SUCCEEDS(cuDevicePrimaryCtxRetain, (void **, int), &at.context, device))
        return false;
    bool copied = copy_in_context(driver, at.context, to, from, bytes);
    return SUCCEEDS(cuDevicePrimaryCtxRelease_v2, (int), device) && copied;
}
