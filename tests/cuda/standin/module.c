/* Modules and launches. The host's C++ compiler builds a kernel's source, with a trap on every
 * misaligned access, and the result is kept in the build folder. */
#include "driver.h"
#include "image.h"
#include "standin_configured.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_PARAMETERS = 8, PARAMETER_BYTES = 4096, PARAMETER_ALIGNMENT = 256, MAX_THREADS = 1024 };

struct CUfunc_st {
    owner made;
    void (*run)(unsigned blocks, unsigned threads, void **arguments);
    size_t sizes[MAX_PARAMETERS + 1];
};

/* It has one kernel. */
struct CUmod_st {
    struct CUfunc_st kernel;
    char *source;
};

CUresult cuModuleLoadData(CUmodule *module, const void *bytes)
{
    CALL(NEEDS_CONTEXT);
    const Elf64_Ehdr *header = bytes;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || !header->e_entry)
        return CUDA_ERROR_INVALID_IMAGE;
    const image *cubin = (const image *)((const char *)bytes + header->e_entry);
    if (cubin->architecture != ARCHITECTURE)
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    *module = allocate_zeroed(sizeof **module);
    (*module)->kernel.made = own();
    (*module)->source = strdup(cubin->source);
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module)
{
    CALL(NEEDS_CONTEXT);
    context_finish(module->kernel.made.context);
    disown(module->kernel.made, "a module");
    free(module->source);
    free(module);
    return CUDA_SUCCESS;
}

static void compile(char *source, char *object)
{
    char *command[] = {STANDIN_COMPILER,
                       "-std=c++20",
                       "-O1",
                       "-w",
                       "-pipe",
                       "-fpermissive",
                       "-Wno-narrowing",
                       "-Wno-psabi",
                       "-fPIC",
                       "-shared",
                       "-fvisibility=hidden",
                       "-fno-exceptions",
                       "-ffp-contract=off",
                       "-fsanitize=alignment",
                       "-fsanitize-undefined-trap-on-error",
                       "-nostdlib",
                       "-o",
                       object,
                       source,
                       "-lgcc",
                       "-l:libm.so.6",
                       NULL};
    /* Without the test's LD_PRELOAD. */
    char *environment[] = {"PATH=" STANDIN_PATH, NULL};
    pid_t child;
    int status;
    if (posix_spawn(&child, command[0], NULL, NULL, command, environment) ||
        waitpid(child, &status, 0) != child || status != 0)
        violation("%s did not compile for the host: does shim.hpp lack something?", source);
}

static void *build(const char *text)
{
    unsigned long long hash = 5381;
    for (const char *c = text; *c; c++)
        hash = hash * 1000003 + (unsigned char)*c;
    char source[PATH_MAX], draft[PATH_MAX], object[PATH_MAX];
    snprintf(source, sizeof source, STANDIN_CACHE "/%016llx.cpp", hash);
    snprintf(draft, sizeof draft, STANDIN_CACHE "/%016llx.draft", hash);
    snprintf(object, sizeof object, STANDIN_CACHE "/%016llx.so", hash);

    /* One process compiles, and the others wait for it. */
    mkdir(STANDIN_CACHE, 0777);
    int file = open(source, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0 || flock(file, LOCK_EX))
        violation("%s cannot be written", source);
    if (access(object, F_OK) != 0) {
        if (write(file, text, strlen(text)) != (ssize_t)strlen(text))
            violation("%s cannot be written", source);
        compile(source, draft);
        rename(draft, object);
    }
    close(file);
    void *library = dlopen(object, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        violation("%s", dlerror());
    return library;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    CALL(NEEDS_CONTEXT);
    if (!strstr(module->source, name))
        return CUDA_ERROR_NOT_FOUND;
    char *text;
    if (asprintf(&text, "%s\n%s\nSHIM_EXPORT(%s)\n", STANDIN_SHIM, module->source, name) < 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    void *library = build(text);
    free(text);
    *function = &module->kernel;
    (*function)->run = (__typeof__((*function)->run))dlsym(library, "standin_run");
    ((void (*)(size_t *))dlsym(library, "standin_sizes"))((*function)->sizes);
    return CUDA_SUCCESS;
}

typedef struct launch {
    work item;
    CUfunction function;
    unsigned blocks, threads;
    void *arguments[MAX_PARAMETERS];
    char copies[PARAMETER_BYTES + MAX_PARAMETERS * PARAMETER_ALIGNMENT];
} launch;

/* Pointers are looked for in the first parameter only: the rest are plain data. */
static void run_launch(work *item)
{
    launch *job = (launch *)item;
    CUdeviceptr *words = job->arguments[0];
    for (size_t i = 0; i < job->function->sizes[0] / sizeof *words; i++)
        if (!memory_translate(item->context, &words[i]))
            item->context->fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    if (!item->context->fault)
        job->function->run(job->blocks, job->threads, job->arguments);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra)
{
    CALL(NEEDS_CONTEXT);
    if (grid_y * grid_z * block_y * block_z != 1 || shared_bytes || extra)
        violation("only plain launches in one dimension are modelled");
    if (function->made.id != current_context()->id)
        return CUDA_ERROR_INVALID_HANDLE;
    size_t total = 0;
    for (int i = 0; function->sizes[i]; i++)
        total += function->sizes[i];
    if (grid_x == 0 || grid_x > INT_MAX || block_x == 0 || block_x > MAX_THREADS ||
        total > PARAMETER_BYTES)
        return CUDA_ERROR_INVALID_VALUE;

    launch *job = allocate_zeroed(sizeof *job);
    job->item.run = run_launch;
    job->function = function;
    job->blocks = grid_x;
    job->threads = block_x;
    char *next = job->copies;
    for (int i = 0; function->sizes[i]; i++) {
        next += -(size_t)next % PARAMETER_ALIGNMENT;
        job->arguments[i] = memcpy(next, parameters[i], function->sizes[i]);
        next += function->sizes[i];
    }
    return stream_submit(stream, &job->item);
}
