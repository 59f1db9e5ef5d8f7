/* Streams and copies. Work runs as late as CUDA allows, so a missing wait gives a wrong result. */
#include "driver.h"
#include "standin.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

struct CUstream_st {
    owner made;
    bool blocking; /* ordered with the default stream */
    struct CUstream_st *next;
};

static CUstream streams;
static work *oldest, *newest;
static unsigned long submissions;
static int (*gate)(void);
static _Thread_local bool keeps_gate;

void standin_gate(int (*is_open)(void))
{
    gate = is_open;
    keeps_gate = is_open;
}

static bool is_held_back(void)
{
    return gate && !gate();
}

/* Its work may outlive the thread. */
static CUstream this_threads_stream(void)
{
    static struct CUstream_st all[1024];
    static size_t count;
    static _Thread_local CUstream own;
    if (!own) {
        if (count == sizeof all / sizeof *all)
            violation("so many threads are not modelled");
        own = &all[count++];
        own->blocking = true;
    }
    return own;
}

static CUresult check_stream(CUstream *stream)
{
    if (*stream == CU_STREAM_LEGACY)
        *stream = NULL;
    if (*stream == CU_STREAM_PER_THREAD)
        *stream = this_threads_stream();
    if (!*stream || *stream == this_threads_stream())
        return CUDA_SUCCESS;
    for (CUstream known = streams; known; known = known->next)
        if (known == *stream && known->made.id == current_context()->id)
            return CUDA_SUCCESS;
    return CUDA_ERROR_INVALID_HANDLE;
}

static void run_due(void)
{
    bool ran = false;
    for (work *item = oldest, *newer; item; item = newer) {
        newer = item->newer;
        if (!item->due)
            continue;
        while (is_held_back()) {
            if (keeps_gate)
                violation("the caller blocks on work that cannot end until it returns");
            sched_yield();
        }
        *(item->older ? &item->older->newer : &oldest) = newer;
        *(newer ? &newer->older : &newest) = item->older;
        if (!item->context->fault)
            item->run(item);
        free(item);
        ran = true;
    }
    if (ran)
        memory_check_guards();
}

CUresult stream_submit(CUstream stream, work *item)
{
    CUresult result = check_stream(&stream);
    if (result) {
        free(item);
        return result;
    }
    *item = (work){item->run, newest, NULL, current_context(), stream, ++submissions, false};
    *(newest ? &newest->newer : &oldest) = item;
    newest = item;
    return CUDA_SUCCESS;
}

/* Marks the work that a wait for the stream needs, and says whether there is any. */
static bool mark_stream(CUstream stream)
{
    bool any = false;
    /* Going back in time: a blocking stream's work follows the default stream's, and that follows
     * every blocking stream's. */
    bool follows_default = !stream, follows_blocking = !stream;
    for (work *item = newest; item; item = item->older) {
        item->due = false;
        if (item->context != current_context())
            continue;
        if (!item->stream) {
            item->due = follows_default;
            follows_blocking |= item->due;
        } else {
            item->due = item->stream == stream || (follows_blocking && item->stream->blocking);
            follows_default |= item->due && item->stream->blocking;
        }
        any |= item->due;
    }
    return any;
}

CUresult stream_finish(CUstream stream)
{
    CUresult result = check_stream(&stream);
    if (result)
        return result;
    mark_stream(stream);
    run_due();
    return current_context()->fault;
}

/* Marked work ends only after many looks, so a caller that polls goes through all of its loop. */
static CUresult look(CUcontext context)
{
    enum { LOOKS = 40 };
    static _Thread_local unsigned looks;
    if (is_held_back() || ++looks % LOOKS != 0)
        return CUDA_ERROR_NOT_READY;
    run_due();
    return context->fault;
}

CUresult cuStreamQuery(CUstream stream)
{
    CALL(NEEDS_CONTEXT);
    CUresult result = check_stream(&stream);
    return result || !mark_stream(stream) ? result : look(current_context());
}

struct CUevent_st {
    owner made;
    unsigned long last; /* the serial number of the last work that it follows */
};

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    CALL(NEEDS_CONTEXT);
    if (flags != CU_EVENT_DISABLE_TIMING)
        violation("only events without timing are modelled");
    *event = allocate_zeroed(sizeof **event);
    (*event)->made = own();
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    CALL(NEEDS_INIT);
    disown(event->made, "an event");
    free(event);
    return CUDA_SUCCESS;
}

#if CUDA_VERSION < 12050
CUresult cuCtxRecordEvent(CUcontext context, CUevent event);
#endif

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    CALL(NEEDS_INIT);
    if (event->made.id != context->id)
        return CUDA_ERROR_INVALID_HANDLE;
    event->last = submissions;
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    CALL(NEEDS_INIT);
    bool any = false;
    for (work *item = newest; item; item = item->older) {
        item->due = item->context == event->made.context && item->serial <= event->last;
        any |= item->due;
    }
    return any ? look(event->made.context) : event->made.context->fault;
}

void context_finish(CUcontext context)
{
    for (work *item = newest; item; item = item->older)
        item->due = item->context == context;
    run_due();
}

CUresult cuCtxSynchronize(void)
{
    CALL(NEEDS_CONTEXT);
    context_finish(current_context());
    return current_context()->fault;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    /* A wait that fails has still seen the end of the work. */
    __attribute__((cleanup(call_end))) CUresult refusal = call_begin(__func__, NEEDS_CONTEXT);
    CUresult result = current_context() ? stream_finish(stream) : CUDA_SUCCESS;
    return refusal ? refusal : result;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    CALL(NEEDS_CONTEXT);
    if (flags > CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    *stream = allocate_zeroed(sizeof **stream);
    **stream = (struct CUstream_st){own(), flags == CU_STREAM_DEFAULT, streams};
    streams = *stream;
    return CUDA_SUCCESS;
}

/* Destroying does not wait, so a stream with work left is kept for it. */
CUresult cuStreamDestroy(CUstream stream)
{
    CALL(NEEDS_INIT);
    CUstream *link = &streams;
    while (*link && *link != stream)
        link = &(*link)->next;
    if (!*link)
        violation("a stream that does not exist was destroyed");
    *link = stream->next;
    disown(stream->made, "a stream");
    for (const work *item = oldest; item; item = item->newer)
        if (item->stream == stream)
            return CUDA_SUCCESS;
    free(stream);
    return CUDA_SUCCESS;
}

typedef struct transfer {
    work item;
    CUdeviceptr to, from; /* from is 0 for a fill */
    size_t bytes;
    unsigned char value;
    bool read_twice; /* `staged` is what `from` held at the call */
    char staged[];
} transfer;

static void run_transfer(work *item)
{
    const transfer *job = (transfer *)item;
    char *to, *from;
    memory_resolve(job->to, job->bytes, &to);
    memory_resolve(job->from, job->bytes, &from);
    if (from && job->read_twice && memcmp(from, job->staged, job->bytes) != 0)
        violation("pageable memory changed while a copy from it was queued");
    if (from)
        memcpy(to, from, job->bytes);
    else
        memset(to, job->value, job->bytes);
}

/* One range at a time, which is otherwise treated as pageable. */
static struct {
    CUdeviceptr start, end;
} registered;

CUresult cuMemHostRegister(void *pointer, size_t bytes, unsigned flags)
{
    CALL(NEEDS_CONTEXT);
    if (registered.end || flags)
        violation("only one range, with no flags, can be registered");
    registered.start = (CUdeviceptr)pointer;
    registered.end = registered.start + bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *pointer)
{
    CALL(NEEDS_CONTEXT);
    if (registered.start != (CUdeviceptr)pointer)
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    registered.start = registered.end = 0;
    return CUDA_SUCCESS;
}

static bool is_partly_registered(CUdeviceptr start, CUdeviceptr end)
{
    return start < registered.end && registered.start < end &&
           (start < registered.start || end > registered.end);
}

typedef enum side { EITHER, ON_HOST, ON_DEVICE } side;

static bool fits(CUdeviceptr address, size_t bytes, side wanted)
{
    space found = memory_resolve(address, bytes, NULL);
    return address && found != OUT_OF_BOUNDS && !is_partly_registered(address, address + bytes) &&
           (wanted == EITHER || (wanted == ON_DEVICE) == (found == DEVICE));
}

/* A call that is not named Async waits only if it writes host memory or reads pinned memory. */
static CUresult copy(CUdeviceptr to, side to_side, CUdeviceptr from, side from_side, size_t bytes,
                     CUstream stream, bool named_async)
{
    if (bytes == 0)
        return CUDA_SUCCESS;
    if (!fits(to, bytes, to_side) || !fits(from, bytes, from_side))
        return CUDA_ERROR_INVALID_VALUE;
    if (to < from + bytes && from < to + bytes)
        violation("a copy of %zu bytes overlaps itself", bytes);
    space source = memory_resolve(from, bytes, NULL);
    bool to_host = memory_resolve(to, bytes, NULL) != DEVICE;
    if (named_async && to_side == EITHER && to_host && source == DEVICE) {
        CUresult refusal = call_counts_as("cuMemcpyDtoHAsync");
        if (refusal)
            return refusal;
    }
    bool waits = !named_async && (to_host || source == PINNED);
    bool stages = !named_async && !waits && source == PAGEABLE;

    transfer *job = allocate_zeroed(sizeof *job + (source == PAGEABLE && !waits ? bytes : 0));
    *job = (transfer){.item.run = run_transfer, .to = to, .from = from, .bytes = bytes};
    if (stages) {
        stream_finish(stream);
        job->from = (CUdeviceptr)memcpy(job->staged, (void *)from, bytes);
    } else if (source == PAGEABLE && !waits) {
        job->read_twice = true;
        memcpy(job->staged, (void *)from, bytes);
    }
    CUresult result = stream_submit(stream, &job->item);
    return !result && waits ? stream_finish(stream) : result;
}

#define COPIES(name, To, to_side, From, from_side)                                                 \
    CUresult name(To to, From from, size_t bytes)                                                  \
    {                                                                                              \
        CALL(NEEDS_CONTEXT);                                                                       \
        return copy((CUdeviceptr)to, to_side, (CUdeviceptr)from, from_side, bytes, NULL, false);   \
    }                                                                                              \
    CUresult name##Async(To to, From from, size_t bytes, CUstream stream)                          \
    {                                                                                              \
        CALL(NEEDS_CONTEXT);                                                                       \
        return copy((CUdeviceptr)to, to_side, (CUdeviceptr)from, from_side, bytes, stream, true);  \
    }

COPIES(cuMemcpy, CUdeviceptr, EITHER, CUdeviceptr, EITHER)
COPIES(cuMemcpyHtoD, CUdeviceptr, ON_DEVICE, const void *, ON_HOST)
COPIES(cuMemcpyDtoH, void *, ON_HOST, CUdeviceptr, ON_DEVICE)
COPIES(cuMemcpyDtoD, CUdeviceptr, ON_DEVICE, CUdeviceptr, ON_DEVICE)

typedef struct rows_transfer {
    work item;
    CUDA_MEMCPY2D shape;
} rows_transfer;

static void run_rows(work *item)
{
    const CUDA_MEMCPY2D *shape = &((rows_transfer *)item)->shape;
    char *to, *from;
    memory_resolve(shape->dstDevice, 1, &to);
    memory_resolve(shape->srcDevice, 1, &from);
    for (size_t i = 0; i < shape->Height; i++)
        memcpy(to + i * shape->dstPitch, from + i * shape->srcPitch, shape->WidthInBytes);
}

static bool rows_fit(CUdeviceptr address, size_t pitch, const CUDA_MEMCPY2D *shape)
{
    return pitch >= shape->WidthInBytes && pitch <= INT_MAX &&
           fits(address, (shape->Height - 1) * pitch + shape->WidthInBytes, EITHER);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *shape, CUstream stream)
{
    CALL(NEEDS_CONTEXT);
    if (shape->srcMemoryType != CU_MEMORYTYPE_UNIFIED ||
        shape->dstMemoryType != CU_MEMORYTYPE_UNIFIED || shape->srcXInBytes || shape->srcY ||
        shape->dstXInBytes || shape->dstY || !shape->Height || !shape->WidthInBytes)
        violation("only strided copies of some bytes between unified addresses are modelled");
    if (!rows_fit(shape->dstDevice, shape->dstPitch, shape) ||
        !rows_fit(shape->srcDevice, shape->srcPitch, shape))
        return CUDA_ERROR_INVALID_VALUE;
    if (memory_resolve(shape->srcDevice, 1, NULL) == DEVICE &&
        memory_resolve(shape->dstDevice, 1, NULL) != DEVICE) {
        CUresult result = call_counts_as("cuMemcpyDtoHAsync");
        if (result)
            return result;
    }
    rows_transfer *job = allocate_zeroed(sizeof *job);
    *job = (rows_transfer){.item.run = run_rows, .shape = *shape};
    return stream_submit(stream, &job->item);
}

static CUresult fill(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream)
{
    if (!fits(to, bytes, ON_DEVICE))
        return CUDA_ERROR_INVALID_VALUE;
    transfer *job = allocate_zeroed(sizeof *job);
    *job = (transfer){.item.run = run_transfer, .to = to, .bytes = bytes, .value = value};
    return stream_submit(stream, &job->item);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t bytes)
{
    CALL(NEEDS_CONTEXT);
    return fill(to, value, bytes, NULL);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream)
{
    CALL(NEEDS_CONTEXT);
    return fill(to, value, bytes, stream);
}
