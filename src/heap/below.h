/* The functions that the heap library stands in front of: libc's, or another allocator's. */
#ifndef RDP_BELOW_H
#define RDP_BELOW_H

#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

#define RDP_EXPORT __attribute__((visibility("default")))

typedef struct rdp_functions {
    void *(*malloc)(size_t);
    void (*free)(void *);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    size_t (*malloc_usable_size)(void *);
    int (*malloc_trim)(size_t);
    struct mallinfo2 (*mallinfo2)(void);
    int (*madvise)(void *, size_t, int);
    int (*mprotect)(void *, size_t, int);
    int (*pthread_attr_setstack)(pthread_attr_t *, void *, size_t);
    pid_t (*_Fork)(void);
} rdp_functions;

extern __attribute__((visibility("hidden"))) rdp_functions rdp_found;

const rdp_functions *rdp_find_below(void);

/* The first call comes before the process has a second thread, since starting one allocates. */
static inline const rdp_functions *rdp_below(void)
{
    return __builtin_expect(rdp_found.malloc != NULL, true) ? &rdp_found : rdp_find_below();
}

#endif
