/* What the stand-in's files share. One lock covers it all. */
#ifndef STANDIN_DRIVER_H
#define STANDIN_DRIVER_H

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

enum { ARCHITECTURE = 90 };

struct CUctx_st {
    unsigned long long id; /* 0 while it is not active */
    int device;
    long holds;
    long live;
    CUresult fault; /* a kernel's, which every later call returns */
};

/* Where something was made. It dies with that context. */
typedef struct owner {
    CUcontext context;
    unsigned long long id;
} owner;

owner own(void);
void disown(owner made, const char *what);

CUcontext current_context(void);
long setting(const char *name, long otherwise);
__attribute__((noreturn, format(printf, 1, 2))) void violation(const char *format, ...);
void *allocate_zeroed(size_t bytes);

typedef enum needs { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT } needs;
CUresult call_begin(const char *function, needs what);
void call_end(const CUresult *unused);

/* Counts the call in progress as one of this function too. Returns the error injected for that. */
CUresult call_counts_as(const char *function);

/* Starts every entry point, and holds the lock until it returns. */
#define CALL(what)                                                                                 \
    __attribute__((cleanup(call_end))) CUresult refusal = call_begin(__func__, what);              \
    if (refusal)                                                                                   \
    return refusal

typedef enum space { PAGEABLE, PINNED, DEVICE, OUT_OF_BOUNDS } space;

/* Whose these bytes are. Unless real is NULL, *real is where they can be touched. */
space memory_resolve(CUdeviceptr address, size_t bytes, char **real);

/* Makes a kernel's argument usable if it is a pointer. False if a GPU would fault on it. */
bool memory_translate(CUcontext context, CUdeviceptr *argument);

void memory_check_guards(void);

/* Queued work: the start of a block that the queue frees. */
typedef struct work {
    void (*run)(struct work *);
    struct work *older, *newer;
    CUcontext context;
    CUstream stream;
    unsigned long serial;
    bool due;
} work;

CUresult stream_submit(CUstream stream, work *item);
CUresult stream_finish(CUstream stream);
void context_finish(CUcontext context);

#pragma GCC visibility pop

#endif
