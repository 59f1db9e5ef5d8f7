#include "devices/cuda/program.h"
#include "core/runtime.h"
#include "devices/cuda/compile.h"
#include "devices/cuda/context.h"
#include "devices/cuda/job.h"
#include "devices/cuda/source.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(RDP_CUDA_SOURCES == RDP_MAX_SOURCES, "a job holds every source of a fold");
_Static_assert(sizeof(struct rdp_cuda_job) + 2 * 256 + REDOP_MAX_STATE_SIZE <= 4096,
               "a launch's parameters fit on every CUDA 12 driver");

/* Many short blocks keep memory busier to the end than one wave of long ones. */
enum { BLOCKS_PER_MULTIPROCESSOR = 1024 };

/* Kept for the ops to come, besides those in use. */
enum { MOST_IDLE_PROGRAMS = 16 };

/* Found by its source, so it outlives any op and any plug-in that the kernel came from. */
typedef struct program {
    struct program *next;
    char *source;
    rdp_cubin cubin;
    atomic_long users;
    int index;
    int architecture;
    size_t max_blocks;
    size_t group;
    rdp_cu_module module;
    rdp_cu_function function;
} program;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static program *programs; /* the last opened first */

static void discard(program *entry)
{
    if (entry->module)
        RDP_CU_DESTROY(entry->index, cuModuleUnload, entry->module);
    free(entry->cubin.bytes);
    free(entry->source);
    free(entry);
}

static void unload_all(void)
{
    while (programs) {
        program *entry = programs;
        programs = entry->next;
        discard(entry);
    }
}

/* Unloading waits for the device, as loading does, so it is left for the next load. */
static void evict_idle(void)
{
    int kept = 0;
    for (program **link = &programs, *entry; (entry = *link);) {
        if (atomic_load(&entry->users) > 0 || ++kept < MOST_IDLE_PROGRAMS) {
            link = &entry->next;
        } else {
            *link = entry->next;
            discard(entry);
        }
    }
}

static int read_card(program *entry)
{
    int device, major = 0, minor = 0, multiprocessors = 0;
    int status = rdp_cuda_device(entry->index, &device);
    if (!status)
        status = RDP_CU(cuDeviceGetAttribute, &major,
                        RDP_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    if (!status)
        status = RDP_CU(cuDeviceGetAttribute, &minor,
                        RDP_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    if (!status)
        status = RDP_CU(cuDeviceGetAttribute, &multiprocessors,
                        RDP_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    entry->architecture = 10 * major + minor;
    entry->max_blocks = (size_t)multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    return status;
}

static int get_cubin(program *entry, const char *name)
{
    for (const program *other = programs; other; other = other->next) {
        if (other->architecture == entry->architecture && !strcmp(other->source, entry->source)) {
            entry->cubin = (rdp_cubin){malloc(other->cubin.size), other->cubin.size};
            if (!entry->cubin.bytes)
                return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to load kernel %s", name);
            memcpy(entry->cubin.bytes, other->cubin.bytes, other->cubin.size);
            return REDOP_SUCCESS;
        }
    }
    return rdp_cuda_cubin(name, entry->source, entry->architecture, rdp_cu.version, &entry->cubin);
}

static int load(program *entry, const char *name)
{
    rdp_cu_module module;
    int status;
    RDP_CU_ON(status, entry->index, cuModuleLoadData, &module, entry->cubin.bytes);
    if (status)
        return status;
    entry->module = module;
    rdp_cuda_context_hold(entry->index);

    char *symbol;
    if (asprintf(&symbol, RDP_CUDA_ENTRY_PREFIX "%s", name) < 0)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to load kernel %s", name);
    RDP_CU_ON(status, entry->index, cuModuleGetFunction, &entry->function, module, symbol);
    free(symbol);
    return status;
}

static program *use(program *entry)
{
    atomic_fetch_add(&entry->users, 1);
    entry->next = programs;
    return programs = entry;
}

/* Takes source. */
static int find_or_build(int index, const rdp_kernel *kernel, char *source, void **found)
{
    for (program **link = &programs, *entry; (entry = *link); link = &entry->next) {
        if (entry->index == index && strcmp(entry->source, source) == 0) {
            free(source);
            *link = entry->next;
            *found = use(entry);
            return REDOP_SUCCESS;
        }
    }
    evict_idle();
    const char *name = kernel->descriptor.name;
    program *entry = malloc(sizeof *entry);
    if (!entry) {
        free(source);
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to load kernel %s", name);
    }
    *entry = (program){.source = source,
                       .index = index,
                       .group = rdp_cuda_group(&kernel->descriptor, kernel->element_size)};
    int status = read_card(entry);
    if (!status)
        status = get_cubin(entry, name);
    if (!status)
        status = rdp_cuda_context_open(index);
    if (!status)
        status = load(entry, name);
    if (status) {
        discard(entry);
        return status;
    }
    rdp_at_finalize(RDP_STAGE_DEVICES, unload_all);
    *found = use(entry);
    return REDOP_SUCCESS;
}

int rdp_cuda_open(int index, const rdp_kernel *kernel, void **loaded)
{
    if (!kernel)
        return rdp_cuda_context_open(index);
    int device;
    char *source;
    int status = rdp_cuda_device(index, &device);
    if (!status)
        status = rdp_cuda_source(&kernel->descriptor, kernel->element_size, &source);
    if (status)
        return status;
    pthread_mutex_lock(&lock);
    status = find_or_build(index, kernel, source, loaded);
    pthread_mutex_unlock(&lock);
    return status;
}

void rdp_cuda_close(void *loaded)
{
    atomic_fetch_sub(&((program *)loaded)->users, 1);
}

/* Words serve if the same number of elements brings every buffer to a word's start. */
static void plan_groups(struct rdp_cuda_job *job, size_t group, size_t size)
{
    uintptr_t out = (uintptr_t)job->out;
    for (size_t i = 0; i <= job->last; i++)
        if (((uintptr_t)job->sources[i] - out) % RDP_CUDA_WORD != 0)
            return;
    for (size_t head = 0; head < group && head < job->count; head++) {
        if ((out + head * size) % RDP_CUDA_WORD == 0) {
            job->head = head;
            job->groups = (job->count - head) / group;
            return;
        }
    }
}

static int launch(const program *entry, rdp_cu_stream stream, const rdp_kernel *kernel,
                  struct rdp_cuda_job *job)
{
    /* The driver copies far faster than threads that each take a whole element. */
    if (!job->groups && !rdp_kernel_by_value(kernel) && job->out != job->sources[job->last]) {
        int status = RDP_CU(cuMemcpyAsync, rdp_cuda_address(job->out),
                            rdp_cuda_address(job->sources[job->last]),
                            job->count * kernel->element_size, stream);
        if (status)
            return status;
        job->sources[job->last] = job->out;
    }
    size_t threads = job->groups ? job->groups : job->count;
    size_t blocks = (threads - 1) / RDP_CUDA_BLOCK + 1;
    if (blocks > entry->max_blocks)
        blocks = entry->max_blocks;
    void *parameters[] = {job, (void *)kernel->state};
    return RDP_CU(cuLaunchKernel, entry->function, (unsigned)blocks, 1, 1, RDP_CUDA_BLOCK, 1, 1, 0,
                  stream, parameters, NULL);
}

int rdp_cuda_fold(int index, void *queue, void *loaded, const rdp_kernel *kernel,
                  const void *const *sources, int n, void *out, size_t count)
{
    if (count == 0)
        return REDOP_SUCCESS;
    struct rdp_cuda_job job = {.out = out, .last = (unsigned)n - 1, .count = count};
    uintptr_t address_bits = (uintptr_t)out;
    for (int i = 0; i < n; i++) {
        job.sources[i] = sources[i];
        address_bits |= (uintptr_t)sources[i];
    }
    /* A misaligned access would end the context, for the program as well. */
    if (address_bits % kernel->descriptor.element_alignment != 0)
        return RDP_FAIL(REDOP_ERR_ARG, "kernel %s needs device buffers aligned to %zu bytes",
                        kernel->descriptor.name, kernel->descriptor.element_alignment);

    const program *entry = loaded;
    plan_groups(&job, entry->group, kernel->element_size);
    int status = rdp_cuda_enter(index);
    if (status)
        return status;
    status = launch(entry, queue, kernel, &job);
    rdp_cuda_leave();
    return status;
}
