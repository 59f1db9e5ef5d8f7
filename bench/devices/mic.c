/* A MIC device, through the offloading module. */
#include "accelerator.h"
#include "offload.h"
#include "support/failure.h"
#include "support/util.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static const offload_functions *offload;
static int device_index;

/* Beside the program in a build folder. Once installed it is in MODULE_DIR, which is relative to
 * the program's folder unless it lies outside the prefix. */
static void locate_module(char *path, size_t room)
{
    char program[PATH_MAX];
    const char *folder = realpath("/proc/self/exe", program) ? dirname(program) : ".";
    snprintf(path, room, "%s/" OFFLOAD_MODULE, folder);
    if (access(path, F_OK) != 0)
        snprintf(path, room, "%s/" MODULE_DIR "/" OFFLOAD_MODULE,
                 MODULE_DIR[0] == '/' ? "" : folder);
}

bool load_offload_module(void)
{
    char path[2 * PATH_MAX];
    locate_module(path, sizeof path);
    if (access(path, F_OK) != 0)
        return fail("%s is missing: build redop with -Dmic=enabled, which needs clang with OpenMP "
                    "offloading",
                    path);
    void *module = dlopen(path, RTLD_NOW);
    offload = module ? dlsym(module, "redop_bench_offload") : NULL;
    return offload || fail("cannot load the offloading module: %s", dlerror());
}

static bool open_mic(accelerator *self, int index)
{
    device_index = index;
    self->find_kernel = offload->find_kernel;
    self->staging = host_memory;
    return true;
}

static void *allocate(size_t bytes)
{
    void *base = offload->allocate(bytes, device_index);
    if (!base)
        fail("MIC device %d has no memory for %s", device_index, describe_size(bytes).text);
    else if (succeeded(redop_register_memory(base, bytes, REDOP_DEVICE_MIC, device_index)))
        return base;
    else
        offload->release(base, device_index);
    return NULL;
}

static void release(void *base)
{
    succeeded(redop_unregister_memory(base));
    offload->release(base, device_index);
}

static void move(void *to, int to_device, const void *from, int from_device, size_t bytes)
{
    if (offload->copy(to, to_device, from, from_device, bytes) != 0)
        fail("omp_target_memcpy failed on rank %d", world_rank);
}

static void write_device(void *to, const void *host, size_t bytes)
{
    move(to, device_index, host, OFFLOAD_HOST, bytes);
}

static void read_device(void *host, const void *from, size_t bytes)
{
    move(host, OFFLOAD_HOST, from, device_index, bytes);
}

static void copy(void *to, const void *from, size_t bytes)
{
    move(to, device_index, from, device_index, bytes);
}

const accelerator mic_accelerator = {
    .open = open_mic,
    .memory = {allocate, release, write_device, read_device, .on_device = true},
    .copy = copy,
};
