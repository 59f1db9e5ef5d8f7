#include "devices/cuda/compile.h"
#include "devices/cuda/cache.h"
#include "devices/cuda/nvrtc.h"
#include "devices/cuda/source.h"
#include "devices/descriptor.h"
#include "devices/kernel.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* No fused multiply-add: the CPU's bits. Division, square root and subnormals are exact by
 * default. */
#define FIXED_OPTIONS(X)                                                                           \
    X("--std=c++20")                                                                               \
    X("--fmad=false")                                                                              \
    X("--device-as-default-execution-space") X("--device-int128") X("--disable-warnings")
#define AS_ITEM(option) option,
#define AS_LINE(option) option "\n"

/* The driver reserves a kernel's stack for every thread that the card can hold, and keeps it: 264
 * MiB for each KiB on an H100. It starts with 1 KiB. */
enum { MAX_STACK_BYTES = 2048 };

typedef struct request {
    const rdp_nvrtc *nvrtc;
    const char *name;
    const char *source;
    char target[16];
} request;

/* NULL on failure. */
static char *fetch(rdp_nvrtc_program program, rdp_cu_enum (*get_size)(rdp_nvrtc_program, size_t *),
                   rdp_cu_enum (*get)(rdp_nvrtc_program, char *), size_t *size)
{
    char *bytes = get_size(program, size) || *size == 0 ? NULL : malloc(*size);
    if (bytes && get(program, bytes)) {
        free(bytes);
        return NULL;
    }
    return bytes;
}

static int run_compiler(const request *job, rdp_nvrtc_program program)
{
    const rdp_nvrtc *nvrtc = job->nvrtc;
    char target[48];
    snprintf(target, sizeof target, "--gpu-architecture=%s", job->target);
    const char *options[16] = {FIXED_OPTIONS(AS_ITEM) target};
    int count = 0;
    while (options[count])
        count++;
    if (nvrtc->version >= 12040)
        options[count++] = "--minimal";
    /* NVRTC's own cache would start the driver. */
    if (nvrtc->version >= 12090)
        options[count++] = "--no-cache";

    rdp_cu_enum result = nvrtc->nvrtcCompileProgram(program, count, options);
    if (!result)
        return REDOP_SUCCESS;
    size_t size;
    char *log = fetch(program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog, &size);
    int code = result == RDP_NVRTC_ERROR_OUT_OF_MEMORY    ? REDOP_ERR_NO_MEMORY
               : result == RDP_NVRTC_ERROR_INVALID_OPTION ? REDOP_ERR_NO_DEVICE
                                                          : REDOP_ERR_COMPILE;
    redop_fail(code, "kernel %s did not compile for %s (NVRTC error %u):\n%s", job->name,
               job->target, result, log ? log : "");
    free(log);
    return code;
}

/* ptx may be NULL. The caller frees both, whatever the result. */
static int compile(const request *job, rdp_cubin *cubin, char **ptx)
{
    const rdp_nvrtc *nvrtc = job->nvrtc;
    rdp_nvrtc_program program;
    if (nvrtc->nvrtcCreateProgram(&program, job->source, "redop.cu", 0, NULL, NULL))
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "NVRTC has no memory for kernel %s", job->name);
    int status = run_compiler(job, program);
    if (!status) {
        size_t size;
        cubin->bytes = fetch(program, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN, &cubin->size);
        if (ptx)
            *ptx = fetch(program, nvrtc->nvrtcGetPTXSize, nvrtc->nvrtcGetPTX, &size);
        if (!cubin->bytes || (ptx && !*ptx))
            status = RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory for the code of %s", job->name);
    }
    nvrtc->nvrtcDestroyProgram(&program);
    return status;
}

static int check_stack(const request *job, rdp_cubin cubin)
{
    size_t bytes = rdp_cubin_stack_bytes(cubin);
    if (bytes > MAX_STACK_BYTES)
        return RDP_FAIL(REDOP_ERR_LIMIT,
                        "kernel %s needs %zu bytes of stack for each thread on %s, and the limit "
                        "on CUDA is %d: use REDOP_KERNEL_PTR, and smaller local arrays",
                        job->name, bytes, job->target, MAX_STACK_BYTES);
    return REDOP_SUCCESS;
}

int rdp_cuda_cubin(const char *name, const char *source, int architecture, int driver_version,
                   rdp_cubin *cubin)
{
    request job = {.name = name, .source = source};
    int status = rdp_nvrtc_find(driver_version, &architecture, &job.nvrtc);
    if (status)
        return status;
    snprintf(job.target, sizeof job.target, "sm_%d", architecture);

    char *key;
    if (asprintf(&key, "NVRTC %d %lld %s\n" FIXED_OPTIONS(AS_LINE) "%s", job.nvrtc->version,
                 job.nvrtc->file_size, job.target, source) < 0)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to compile kernel %s", name);
    rdp_cubin made = {0};
    made.bytes = rdp_cuda_cache_read(key, &made.size);
    if (!made.bytes) {
        status = compile(&job, &made, NULL);
        if (!status)
            rdp_cuda_cache_write(key, made.bytes, made.size);
    }
    free(key);
    if (!status)
        status = check_stack(&job, made);
    if (status)
        free(made.bytes);
    else
        *cubin = made;
    return status;
}

/* The number in "sm_90" or "sm_90a", or 0. */
static int parse_architecture(const char *text)
{
    if (!text || strncmp(text, "sm_", 3) != 0)
        return 0;
    size_t digits = strspn(text + 3, "0123456789");
    const char *rest = text + 3 + digits;
    bool valid = digits >= 2 && digits <= 3 && text[3] != '0' &&
                 (!*rest || strcmp(rest, "a") == 0 || strcmp(rest, "f") == 0);
    return valid ? (int)strtol(text + 3, NULL, 10) : 0;
}

int redop_cuda_compile(const redop_kernel *kernel, const char *architecture, char **ptx)
{
    redop_kernel copy;
    int status = rdp_descriptor_read(__func__, kernel, &copy);
    if (status)
        return status;
    kernel = &copy;
    int number = parse_architecture(architecture);
    if (!number)
        return RDP_FAIL(REDOP_ERR_ARG,
                        "redop_cuda_compile: architecture is \"%.40s\": pass a name such as sm_90",
                        architecture ? architecture : "(NULL)");

    char *source, *text = NULL;
    status = rdp_cuda_source(kernel, kernel->element_size, &source);
    if (status)
        return status;
    request job = {.name = kernel->name, .source = source};
    rdp_cubin cubin = {0};
    status = rdp_nvrtc_find(INT_MAX, &number, &job.nvrtc);
    snprintf(job.target, sizeof job.target, "sm_%d", number);
    if (!status)
        status = compile(&job, &cubin, &text);
    if (!status)
        status = check_stack(&job, cubin);
    free(cubin.bytes);
    free(source);
    if (!status && ptx)
        *ptx = text;
    else
        free(text);
    return status;
}
