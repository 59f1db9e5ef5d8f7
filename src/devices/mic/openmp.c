#include "devices/mic/openmp.h"
#include "core/error.h"
#include "core/objects.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rdp_openmp runtime;
static atomic_bool found;

static int match_libomptarget(struct dl_phdr_info *object, size_t size, void *address)
{
    (void)size;
    static const char wanted[] = "/libomptarget.so";
    const char *file = strrchr(object->dlpi_name, '/');
    if (!file || strncmp(file, wanted, sizeof wanted - 1) != 0)
        return 0;
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_LOAD)
            *(uintptr_t *)address = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
    return 1;
}

static bool resolve(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol;
}

static bool resolve_all(void *library, rdp_openmp *openmp)
{
    return resolve(library, "omp_get_num_devices", &openmp->device_count) &&
           resolve(library, "omp_get_initial_device", &openmp->initial_device) &&
           resolve(library, "omp_target_alloc", &openmp->allocate) &&
           resolve(library, "omp_target_free", &openmp->release) &&
           resolve(library, "omp_target_memcpy", &openmp->copy) &&
           resolve(library, "omp_target_memcpy_rect", &openmp->copy_box);
}

static int explain_no_devices(bool is_llvm)
{
    const char *policy = getenv("OMP_TARGET_OFFLOAD");
    if (policy && strcasecmp(policy, "disabled") == 0)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE, "no MIC device: OMP_TARGET_OFFLOAD is %s: unset it",
                        policy);
    return RDP_FAIL(REDOP_ERR_NO_DEVICE, "no MIC device: %s",
                    is_llvm ? "libomptarget has none for the program's offload target: check that "
                              "the device and libomptarget's plugin for it are installed, and "
                              "compile and link with clang and the flags of pkg-config redop-mic"
                            : "the program's OpenMP runtime has none: compile and link with clang "
                              "and the flags of pkg-config redop-mic");
}

int rdp_openmp_find(void *object)
{
    if (atomic_load(&found))
        return REDOP_SUCCESS;

    /* LLVM's comes first, and by its file: libomp and libgomp have functions of the same names,
     * which see no device when they happen to be loaded earlier. */
    uintptr_t address = 0;
    dl_iterate_phdr(match_libomptarget, &address);
    void *llvm = rdp_object_hold(address);
    rdp_openmp candidate;
    int status = REDOP_SUCCESS;
    if (!resolve_all(llvm ? llvm : object ? object : RTLD_DEFAULT, &candidate))
        status =
            RDP_FAIL(REDOP_ERR_NO_DEVICE,
                     "no MIC device: the program has loaded no OpenMP offload runtime: compile "
                     "and link with clang and the flags of pkg-config redop-mic");
    else if (candidate.device_count() <= 0)
        status = explain_no_devices(llvm);
    else
        rdp_object_hold((uintptr_t)candidate.allocate);
    rdp_object_release(llvm);
    if (status)
        return status;

    pthread_mutex_lock(&lock);
    if (!atomic_load(&found))
        runtime = candidate;
    atomic_store(&found, true);
    pthread_mutex_unlock(&lock);
    return REDOP_SUCCESS;
}

const rdp_openmp *rdp_openmp_get(void)
{
    return &runtime;
}
