/* The real NVRTC, except that a cubin also holds the source which that accepted. The functions that
 * are not here are found in the real library, which this one links.
 *
 * Environment: STANDIN_TRACE (say when it compiles), STANDIN_NVRTC_MAJOR (the version to claim). */
#include "image.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

/* redop takes a program from creation to destruction on one thread. */
static _Thread_local image *current;

nvrtcResult nvrtcVersion(int *major, int *minor)
{
    nvrtcResult result = REAL(nvrtcVersion)(major, minor);
    const char *claimed = getenv("STANDIN_NVRTC_MAJOR");
    if (claimed) {
        /* Late or early in that series, so that the real one gets only options that it knows. */
        *minor = *major > 12 || *minor >= 9 ? 9 : 0;
        *major = (int)strtol(claimed, NULL, 10);
    }
    return result;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int header_count, const char *const *headers,
                               const char *const *header_names)
{
    if (current)
        abort();
    current = calloc(1, sizeof *current + strlen(source) + 1);
    if (!current)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    memcpy(current->source, source, strlen(source) + 1);
    return REAL(nvrtcCreateProgram)(program, source, name, header_count, headers, header_names);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options)
{
    if (getenv("STANDIN_TRACE"))
        fputs("CUDA stand-in: compiling\n", stderr);
    for (int i = 0; i < count; i++)
        if (strstr(options[i], "=sm_"))
            current->architecture = (int)strtol(strchr(options[i], '_') + 1, NULL, 10);
    return REAL(nvrtcCompileProgram)(program, count, options);
}

static size_t image_offset(size_t cubin_size)
{
    return cubin_size + -cubin_size % _Alignof(image);
}

static size_t image_size(void)
{
    return sizeof *current + strlen(current->source) + 1;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size)
{
    nvrtcResult result = REAL(nvrtcGetCUBINSize)(program, size);
    if (!result && *size > 0)
        *size = image_offset(*size) + image_size();
    return result;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin)
{
    size_t size;
    nvrtcResult result = REAL(nvrtcGetCUBINSize)(program, &size);
    if (result)
        return result;
    memset(cubin, 0, image_offset(size));
    result = REAL(nvrtcGetCUBIN)(program, cubin);
    ((Elf64_Ehdr *)cubin)->e_entry = image_offset(size);
    memcpy(cubin + image_offset(size), current, image_size());
    return result;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program)
{
    free(current);
    current = NULL;
    return REAL(nvrtcDestroyProgram)(program);
}
