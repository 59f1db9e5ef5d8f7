#include "heap/below.h"

#include <dlfcn.h>

rdp_functions rdp_found;

static void *no_malloc(size_t bytes)
{
    (void)bytes;
    return NULL;
}

static void *no_calloc(size_t count, size_t size)
{
    return no_malloc(count * size);
}

static void no_free(void *block)
{
    (void)block;
}

#define FIND(name) (rdp_found.name = (__typeof__(rdp_found.name))dlsym(RTLD_NEXT, #name))

const rdp_functions *rdp_find_below(void)
{
    /* Before glibc 2.34, dlsym asks for memory, and does without. */
    static const rdp_functions meanwhile = {
        .malloc = no_malloc, .calloc = no_calloc, .free = no_free};
    static volatile bool is_finding;
    if (is_finding)
        return &meanwhile;
    is_finding = true;
    FIND(free);
    FIND(calloc);
    FIND(realloc);
    FIND(posix_memalign);
    FIND(aligned_alloc);
    FIND(memalign);
    FIND(valloc);
    FIND(malloc_usable_size);
    FIND(malloc_trim);
    FIND(madvise);
    FIND(mprotect);
    FIND(pthread_attr_setstack);
#if __GLIBC_PREREQ(2, 34)
    FIND(mallinfo2);
    FIND(_Fork);
#endif
    FIND(malloc);
    return &rdp_found;
}
