/* Devices, contexts, errors, and the controls for tests. */
#include "driver.h"
#include "standin.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_DEVICES = 16, MAX_CONTEXTS = 32, MAX_DEPTH = 16, MAX_FUNCTIONS = 96 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int device_count;                       /* 0 before cuInit */
static struct CUctx_st contexts[MAX_CONTEXTS]; /* the primary ones first */
static unsigned long long last_id;
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

static struct {
    const char *function;
    int after;
    CUresult code;
} armed;

static struct {
    const char *function;
    long calls;
} tallies[MAX_FUNCTIONS];

void violation(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("CUDA stand-in: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

void *allocate_zeroed(size_t bytes)
{
    void *block = calloc(1, bytes);
    if (!block)
        violation("the host is out of memory");
    return block;
}

long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text && *text ? strtol(text, NULL, 10) : otherwise;
}

CUcontext current_context(void)
{
    return depth > 0 ? stack[depth - 1] : NULL;
}

owner own(void)
{
    CUcontext context = current_context();
    context->live++;
    return (owner){context, context->id};
}

void disown(owner made, const char *what)
{
    if (made.context->id != made.id)
        violation("%s was destroyed after its context", what);
    made.context->live--;
}

static bool is_named(const char *function, const char *name)
{
    size_t length = strcspn(function, "_");
    return strncmp(function, name, length) == 0 && (!name[length] || name[length] == ':');
}

/* Clean-up cannot be retried, and the context's own calls fail only when it is gone. */
static bool is_spared(const char *function)
{
    static const char *const words[] = {"Free", "Destroy", "Unload", "Release", "Close", "cuCtx"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strstr(function, words[i]))
            return true;
    return false;
}

static CUresult injected(const char *function)
{
    const char *always = getenv("STANDIN_FAIL");
    if (always && strchr(always, ':') && is_named(function, always))
        return (CUresult)strtol(strchr(always, ':') + 1, NULL, 10);
    if (!armed.code ||
        !(armed.function ? is_named(function, armed.function) : !is_spared(function)) ||
        armed.after-- > 0)
        return CUDA_SUCCESS;
    CUresult code = armed.code;
    armed.code = CUDA_SUCCESS;
    return code;
}

static void tally(const char *function)
{
    int i = 0;
    while (tallies[i].function && tallies[i].function != function)
        i++;
    tallies[i].function = function;
    tallies[i].calls++;
}

CUresult call_counts_as(const char *function)
{
    tally(function);
    return armed.function ? injected(function) : CUDA_SUCCESS;
}

CUresult call_begin(const char *function, needs what)
{
    pthread_mutex_lock(&lock);
    tally(function);

    CUcontext context = current_context();
    if (what != NEEDS_NOTHING && device_count == 0)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (what == NEEDS_CONTEXT && (!context || !context->id))
        return context ? CUDA_ERROR_CONTEXT_IS_DESTROYED : CUDA_ERROR_INVALID_CONTEXT;
    if (what == NEEDS_CONTEXT && context->fault)
        return context->fault;
    return injected(function);
}

void call_end(const CUresult *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
}

#define CALL_CONTROL                                                                               \
    __attribute__((cleanup(call_end), unused)) CUresult locked = pthread_mutex_lock(&lock)

void standin_fail(const char *function, int after, int code)
{
    CALL_CONTROL;
    armed.function = function;
    armed.after = after;
    armed.code = (CUresult)code;
}

long standin_calls(const char *function)
{
    CALL_CONTROL;
    long calls = 0;
    for (int i = 0; tallies[i].function; i++)
        if (is_named(tallies[i].function, function))
            calls += tallies[i].calls;
    return calls;
}

long standin_live(void)
{
    CALL_CONTROL;
    long live = 0;
    for (int i = 0; i < MAX_CONTEXTS; i++)
        live += contexts[i].holds + contexts[i].live;
    return live;
}

__attribute__((destructor)) static void report_leaks(void)
{
    const char *wanted = getenv("STANDIN_LEAKS");
    long live = wanted ? standin_live() : 0;
    for (int i = 0; wanted && strcmp(wanted, "objects") == 0 && i < device_count; i++)
        live -= contexts[i].holds;
    if (live > 0) {
        fprintf(stderr, "CUDA stand-in: %ld things are live at exit\n", live);
        _exit(EXIT_FAILURE);
    }
}

CUresult cuInit(unsigned flags)
{
    CALL(NEEDS_NOTHING);
    long count = setting("STANDIN_DEVICES", 2);
    if (flags || count > MAX_DEVICES)
        return CUDA_ERROR_INVALID_VALUE;
    if (count <= 0)
        return CUDA_ERROR_NO_DEVICE;
    device_count = (int)count;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    CALL(NEEDS_NOTHING);
    *version = (int)setting("STANDIN_VERSION", CUDA_VERSION);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
#define NAMED(code) [code] = #code
    static const char *const names[] = {
        NAMED(CUDA_SUCCESS),
        NAMED(CUDA_ERROR_INVALID_VALUE),
        NAMED(CUDA_ERROR_OUT_OF_MEMORY),
        NAMED(CUDA_ERROR_NOT_INITIALIZED),
        NAMED(CUDA_ERROR_NO_DEVICE),
        NAMED(CUDA_ERROR_INVALID_DEVICE),
        NAMED(CUDA_ERROR_INVALID_IMAGE),
        NAMED(CUDA_ERROR_INVALID_CONTEXT),
        NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU),
        NAMED(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED),
        NAMED(CUDA_ERROR_INVALID_HANDLE),
        NAMED(CUDA_ERROR_NOT_FOUND),
        NAMED(CUDA_ERROR_ILLEGAL_ADDRESS),
        NAMED(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES),
        NAMED(CUDA_ERROR_CONTEXT_IS_DESTROYED),
        NAMED(CUDA_ERROR_LAUNCH_FAILED),
        NAMED(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH),
        NAMED(CUDA_ERROR_UNKNOWN),
    };
    *name = error < sizeof names / sizeof *names ? names[error] : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    CUresult result = cuGetErrorName(error, text);
    if (!result)
        *text = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "refused by the stand-in";
    return result;
}

#define CALL_ON(device)                                                                            \
    CALL(NEEDS_INIT);                                                                              \
    if ((device) < 0 || (device) >= device_count)                                                  \
    return CUDA_ERROR_INVALID_DEVICE

CUresult cuDeviceGetCount(int *count)
{
    CALL(NEEDS_INIT);
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    CALL_ON(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    CALL_ON(device);
    snprintf(name, (size_t)size, "CUDA stand-in %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    CALL_ON(device);
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = ARCHITECTURE / 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *value = ARCHITECTURE % 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        *value = 1;
    else
        violation("device attribute %d is not modelled", (int)attribute);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    CALL_ON(device);
    *context = &contexts[device];
    (*context)->device = device;
    (*context)->holds++;
    if (!(*context)->id)
        (*context)->id = ++last_id;
    return CUDA_SUCCESS;
}

static void deactivate(CUcontext context)
{
    context_finish(context);
    context->id = 0;
    context->fault = CUDA_SUCCESS;
}

/* What is left in the context stays counted as live. */
CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    CALL_ON(device);
    if (contexts[device].holds == 0)
        violation("the context of device %d was released more often than retained", device);
    if (--contexts[device].holds == 0)
        deactivate(&contexts[device]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    CALL_ON(device);
    deactivate(&contexts[device]);
    contexts[device].live = 0;
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 13000
CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *parameters __attribute__((unused)),
                     unsigned flags, CUdevice device)
#else
CUresult cuCtxCreate(CUcontext *context, unsigned flags, CUdevice device)
#endif
{
    CALL_ON(device);
    int i = MAX_DEVICES;
    while (i < MAX_CONTEXTS && contexts[i].id)
        i++;
    if (flags || i == MAX_CONTEXTS || depth == MAX_DEPTH)
        violation("only a few contexts, with no flags, are modelled");
    contexts[i] = (struct CUctx_st){.id = ++last_id, .device = device, .holds = 1};
    *context = stack[depth++] = &contexts[i];
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext context)
{
    CALL(NEEDS_INIT);
    deactivate(context);
    context->holds = 0;
    if (current_context() == context)
        depth--;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    CALL_ON(device);
    *flags = 0;
    *active = contexts[device].id != 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    CALL(context ? NEEDS_INIT : NEEDS_CONTEXT);
    *id = (context ? context : current_context())->id;
    return *id ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    CALL(NEEDS_INIT);
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (depth == MAX_DEPTH)
        violation("contexts are pushed and not popped");
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    CALL(NEEDS_INIT);
    if (depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context)
        *context = current_context();
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    CALL(NEEDS_INIT);
    if (depth > 0)
        depth--;
    if (context)
        stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    CALL(NEEDS_INIT);
    *context = current_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    CALL(NEEDS_CONTEXT);
    *device = current_context()->device;
    return CUDA_SUCCESS;
}
