#include "devices/cuda/nvrtc.h"
#include "core/error.h"
#include "devices/cuda/configured.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 13, MAX_ARCHITECTURES = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Each has version 0 until it is loaded. */
static rdp_nvrtc named, by_major[NEWEST_MAJOR + 1];

/* Looks where toolkits, conda and pip put it. */
static void *open_under(const char *prefix, const char *soname)
{
    static const char *const folders[] = {"lib64", "lib", "targets/*/lib",
                                          "lib/python3*/site-packages/nvidia/*/lib"};
    void *library = NULL;
    for (size_t i = 0; prefix && *prefix && !library && i < sizeof folders / sizeof *folders; i++) {
        char pattern[PATH_MAX];
        glob_t found = {0};
        if (snprintf(pattern, sizeof pattern, "%s/%s/%s", prefix, folders[i], soname) < PATH_MAX &&
            glob(pattern, 0, NULL, &found) == 0)
            library = dlopen(found.gl_pathv[0], RTLD_NOW | RTLD_LOCAL);
        globfree(&found);
    }
    return library;
}

static void *open_major(int major)
{
    char soname[32], usual[32];
    snprintf(soname, sizeof soname, "libnvrtc.so.%d", major);
    snprintf(usual, sizeof usual, "/usr/local/cuda-%d*", major);
    const char *prefixes[] = {secure_getenv("CUDA_HOME"),
                              secure_getenv("CUDA_PATH"),
                              secure_getenv("CONDA_PREFIX"),
                              secure_getenv("VIRTUAL_ENV"),
                              RDP_CUDA_TOOLKIT,
                              "/usr/local/cuda",
                              usual,
                              "/opt/cuda"};
    void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; !library && i < sizeof prefixes / sizeof *prefixes; i++)
        library = open_under(prefixes[i], soname);
    return library;
}

/* NVRTC opens its other half by name, which works only if that is on the loader's path or already
 * loaded. */
static void load_builtins(const char *nvrtc_path, int major, int minor)
{
    const char *slash = strrchr(nvrtc_path, '/');
    char path[PATH_MAX];
    if (slash && snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d",
                          (int)(slash - nvrtc_path), nvrtc_path, major, minor) < PATH_MAX)
        dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* Leaves the version at 0 unless library is an NVRTC that will do. */
static void bind(rdp_nvrtc *table, void *library)
{
    if (!library)
        return;
    const char *missing = NULL;
    RDP_NVRTC_FUNCTIONS(RDP_CUDA_BIND)
    int major, minor;
    if (missing || table->nvrtcVersion(&major, &minor) || major < OLDEST_MAJOR) {
        dlclose(library);
        return;
    }
    Dl_info object;
    struct stat file;
    if (dladdr(dlsym(library, "nvrtcVersion"), &object) && stat(object.dli_fname, &file) == 0) {
        table->file_size = file.st_size;
        load_builtins(object.dli_fname, major, minor);
    }
    table->version = 1000 * major + 10 * minor;
}

/* 0 if it has none. */
static int nearest_target(const rdp_nvrtc *nvrtc, int architecture)
{
    int count, known[MAX_ARCHITECTURES], nearest = 0;
    if (nvrtc->nvrtcGetNumSupportedArchs(&count) || count > MAX_ARCHITECTURES ||
        nvrtc->nvrtcGetSupportedArchs(known))
        return 0;
    for (int i = 0; i < count; i++)
        if (known[i] / 10 == architecture / 10 && known[i] <= architecture && known[i] > nearest)
            nearest = known[i];
    return nearest;
}

static int check_fit(const rdp_nvrtc *nvrtc, int driver_version, int architecture)
{
    int major = nvrtc->version / 1000, minor = nvrtc->version % 1000 / 10;
    if (major > driver_version / 1000)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                        "NVRTC %d.%d is too new for a CUDA %d driver: install NVRTC %d, and name "
                        "its library in REDOP_NVRTC",
                        major, minor, driver_version / 1000, driver_version / 1000);
    if (!nearest_target(nvrtc, architecture))
        return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                        "NVRTC %d.%d cannot compile for sm_%d: install one that can, and name its "
                        "library in REDOP_NVRTC",
                        major, minor, architecture);
    return REDOP_SUCCESS;
}

static int find_named(const char *path, const rdp_nvrtc **nvrtc)
{
    if (!named.version) {
        void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (!library)
            return RDP_FAIL(REDOP_ERR_SETTING, "REDOP_NVRTC does not name a library: %s",
                            dlerror());
        bind(&named, library);
    }
    if (!named.version)
        return RDP_FAIL(REDOP_ERR_SETTING, "REDOP_NVRTC is \"%s\", which is not NVRTC %d or later",
                        path, OLDEST_MAJOR);
    *nvrtc = &named;
    return REDOP_SUCCESS;
}

/* Settles for one that does not fit, so that the caller can say why. */
static int find_installed(int driver_version, int architecture, const rdp_nvrtc **nvrtc)
{
    *nvrtc = NULL;
    for (int major = NEWEST_MAJOR; major >= OLDEST_MAJOR; major--) {
        if (!by_major[major].version)
            bind(&by_major[major], open_major(major));
        if (!by_major[major].version)
            continue;
        *nvrtc = &by_major[major];
        if (major <= driver_version / 1000 && nearest_target(*nvrtc, architecture))
            break;
    }
    if (!*nvrtc)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                        "NVRTC, which compiles kernels for CUDA, was not found: install the CUDA "
                        "%d or %d toolkit and set CUDA_HOME, or name libnvrtc.so in REDOP_NVRTC",
                        OLDEST_MAJOR, NEWEST_MAJOR);
    return REDOP_SUCCESS;
}

int rdp_nvrtc_find(int driver_version, int *architecture, const rdp_nvrtc **nvrtc)
{
    const char *path = secure_getenv("REDOP_NVRTC");
    pthread_mutex_lock(&lock);
    int status = path && *path ? find_named(path, nvrtc)
                               : find_installed(driver_version, *architecture, nvrtc);
    pthread_mutex_unlock(&lock);
    if (!status)
        status = check_fit(*nvrtc, driver_version, *architecture);
    if (!status)
        *architecture = nearest_target(*nvrtc, *architecture);
    return status;
}
