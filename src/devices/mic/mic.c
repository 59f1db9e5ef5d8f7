/* The MIC back end: the program's own target regions, on its OpenMP runtime's devices. */
#include "core/objects.h"
#include "devices/mic/image.h"
#include "devices/mic/openmp.h"
#include "devices/registry.h"
#include "devices/scratch.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <redop/detail/offload.h>
#include <stdio.h>
#include <stdlib.h>

static int count_devices(int *count)
{
    int status = rdp_openmp_find(NULL);
    if (!status)
        *count = rdp_openmp_get()->device_count();
    return status;
}

/* OpenMP gives its devices no names. */
static int describe(int index, char *name, size_t size)
{
    snprintf(name, size, "OpenMP target device %d", index);
    return REDOP_SUCCESS;
}

static int allocate(int index, rdp_space space, size_t bytes, void **pointer)
{
    void *made = space == RDP_SPACE_HOST ? malloc(bytes) : rdp_openmp_get()->allocate(bytes, index);
    if (!made)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "cannot allocate %zu bytes %s MIC device %d", bytes,
                        space == RDP_SPACE_HOST ? "of host memory for" : "on", index);
    *pointer = made;
    return REDOP_SUCCESS;
}

static void release(int index, rdp_space space, void *pointer)
{
    if (space == RDP_SPACE_HOST)
        free(pointer);
    else
        rdp_openmp_get()->release(pointer, index);
}

static int launch(int index, const rdp_kernel *kernel, const void *left, const void *right,
                  void *out, size_t count)
{
    if (kernel->descriptor.offload->launch(index, left, right, out, count, kernel->element_size,
                                           kernel->state) == 0)
        return REDOP_SUCCESS;
    return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                    "kernel %s cannot run on MIC: OpenMP ran its region on the host, not on device "
                    "%d: compile it with -fopenmp-targets, as pkg-config --cflags redop-mic does",
                    kernel->descriptor.name, index);
}

/* LLVM's runtime remembers the address of a library that was unloaded, and later ends the process
 * over the next one that is loaded there. */
static void keep_loaded(void *object)
{
    struct link_map *map;
    if (object && dlinfo(object, RTLD_DI_LINKMAP, &map) == 0)
        rdp_object_release(dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE));
}

/* A region that fails ends the process, but an allocation only returns NULL, so that goes first.
 * The runtime's own start on a device is not safe from several threads. */
static int probe(int index, const rdp_kernel *kernel)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    void *trial = rdp_openmp_get()->allocate(1, index);
    int status = REDOP_SUCCESS;
    if (!trial)
        status = RDP_FAIL(REDOP_ERR_NO_DEVICE,
                          "MIC device %d does not start, or has no free memory: check its driver, "
                          "or pass another index",
                          index);
    else if (kernel)
        status = launch(index, kernel, trial, trial, trial, 0);
    if (trial)
        release(index, RDP_SPACE_DEVICE, trial);
    pthread_mutex_unlock(&lock);
    return status;
}

static int open_device(int index, const rdp_kernel *kernel, void **program)
{
    if (kernel && !kernel->descriptor.offload)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                        "kernel %s cannot run on MIC: it was built without offload: compile it "
                        "with clang and the flags of pkg-config redop-mic, or use "
                        "redop_set_staging",
                        kernel->descriptor.name);
    uintptr_t code = kernel ? (uintptr_t)kernel->descriptor.offload->launch : 0;
    void *object = rdp_object_hold(code);
    int status = kernel ? rdp_image_check(kernel->descriptor.name, code) : REDOP_SUCCESS;
    if (!status)
        status = rdp_openmp_find(object);
    if (!status)
        status = rdp_backend_check_index(&rdp_mic_backend, index);
    if (!status)
        status = probe(index, kernel);
    if (!status)
        *program = NULL;
    keep_loaded(object);
    rdp_object_release(object);
    return status;
}

static int create_queue(int index, void **queue)
{
    (void)index;
    *queue = NULL;
    return REDOP_SUCCESS;
}

static void destroy_queue(int index, void *queue)
{
    (void)index;
    (void)queue;
}

static int wait_for(int index, void *queue)
{
    (void)index;
    (void)queue;
    return REDOP_SUCCESS;
}

static int copy(int index, void *queue, void *to, rdp_space to_space, const void *from,
                rdp_space from_space, size_t bytes)
{
    (void)queue;
    const rdp_openmp *openmp = rdp_openmp_get();
    int host = openmp->initial_device();
    if (bytes > 0 && openmp->copy(to, from, bytes, 0, 0, to_space == RDP_SPACE_HOST ? host : index,
                                  from_space == RDP_SPACE_HOST ? host : index) != 0)
        return RDP_FAIL(REDOP_ERR_DEVICE, "omp_target_memcpy of %zu bytes failed on MIC device %d",
                        bytes, index);
    return REDOP_SUCCESS;
}

static int copy_rows(int index, void *queue, void *to, rdp_space to_space, size_t to_stride,
                     const void *from, rdp_space from_space, size_t from_stride, size_t bytes,
                     size_t rows)
{
    if (bytes == 0 || rows <= 1 || (to_stride == bytes && from_stride == bytes))
        return copy(index, queue, to, to_space, from, from_space, bytes * rows);
    const rdp_openmp *openmp = rdp_openmp_get();
    int host = openmp->initial_device();
    const size_t volume[] = {rows, bytes}, origin[] = {0, 0};
    const size_t to_shape[] = {rows, to_stride}, from_shape[] = {rows, from_stride};
    if (openmp->copy_box(to, from, 1, 2, volume, origin, origin, to_shape, from_shape,
                         to_space == RDP_SPACE_HOST ? host : index,
                         from_space == RDP_SPACE_HOST ? host : index) != 0)
        return RDP_FAIL(REDOP_ERR_DEVICE,
                        "omp_target_memcpy_rect of %zu rows failed on MIC device %d", rows, index);
    return REDOP_SUCCESS;
}

/* Folds from the last source to the first. What is folded so far lies in `partial`, which is none
 * of the sources still to come; the last step goes to out. */
static int fold_through(int index, const rdp_kernel *kernel, const void *const *sources, int n,
                        void *partial, void *out, size_t count)
{
    const void *right = sources[n - 1];
    int status = REDOP_SUCCESS;
    if (!rdp_kernel_by_value(kernel) && right != out) {
        status = copy(index, NULL, out, RDP_SPACE_DEVICE, right, RDP_SPACE_DEVICE,
                      count * kernel->element_size);
        right = out;
    }
    for (int i = n - 2; i >= 0 && !status; i--, right = partial)
        status = launch(index, kernel, sources[i], right, i == 0 ? out : partial, count);
    return status;
}

static int fold(int index, void *queue, void *program, const rdp_kernel *kernel,
                const void *const *sources, int n, void *out, size_t count)
{
    (void)queue;
    (void)program;
    bool out_is_needed_later = false;
    for (int i = 0; i < n - 2; i++)
        out_is_needed_later |= sources[i] == out;
    rdp_scratch *scratch = NULL;
    int status = REDOP_SUCCESS;
    size_t alignment = kernel->descriptor.element_alignment;
    if (out_is_needed_later)
        status =
            rdp_scratch_take(&(rdp_binding){.backend = &rdp_mic_backend, .index = index},
                             RDP_SPACE_DEVICE, count * kernel->element_size + alignment, &scratch);
    if (!status)
        status = fold_through(index, kernel, sources, n,
                              scratch ? rdp_align_up(scratch->bytes, alignment) : out, out, count);
    rdp_scratch_give_back(scratch);
    return status;
}

const rdp_backend rdp_mic_backend = {
    .name = "MIC",
    .count = count_devices,
    .describe = describe,
    .open = open_device,
    .locate = rdp_registry_locate,
    .allocate = allocate,
    .release = release,
    .queue_create = create_queue,
    .queue_destroy = destroy_queue,
    .wait = wait_for,
    .copy = copy,
    .copy_rows = copy_rows,
    .fold = fold,
    .synchronous = true,
};
