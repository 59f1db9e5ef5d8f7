/* UCX keeps pages registered with a network card until its hooks tell it that they are gone. */
#include "probes.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

/* From UCX's ucm.h. */
enum { VM_UNMAPPED = 1 << 17 };
typedef struct range {
    char *start;
    size_t bytes;
} range;
typedef int set_handler_fn(int events, int priority, void (*)(int, range *, void *), void *);

static char *volatile watched;
static volatile bool was_told;

/* A hook may allocate. */
static void on_unmapped(int event, range *gone, void *unused)
{
    (void)event;
    (void)unused;
    if ((uintptr_t)watched - (uintptr_t)gone->start < gone->bytes) {
        was_told = true;
        char *volatile block = malloc(64 * KIB);
        free(block);
    }
}

static char *watch(size_t bytes)
{
    char *block = valloc(bytes);
    EXPECT(rdp_place_of(block, bytes), "with the hooks on, a block is not shared");
    was_told = false;
    watched = block;
    return block;
}

static void expect_told(const char *event)
{
    EXPECT(was_told, "UCX was not told of %s", event);
    watched = NULL;
}

TEST(ucx_hears_of_every_page_that_is_replaced)
{
    void *ucm = dlopen("libucs.so.0", RTLD_NOW);
    if (!ucm)
        harness_skip("UCX is not installed");
    set_handler_fn *set_handler = (set_handler_fn *)dlsym(ucm, "ucm_set_event_handler");
    EXPECT((signed char)set_handler(VM_UNMAPPED, 0, on_unmapped, NULL) == 0,
           "UCX's self-test failed");

    free(watch(100 * MIB));
    expect_told("a long block's end");
    free(watch(MIB));
    malloc_trim(0);
    expect_told("kept memory's end");
    char *block = memset(watch(MIB), 1, MIB);
    madvise(block, MIB, MADV_DONTNEED);
    EXPECT(holds_only(block, MIB, 0), "the hook has replaced the heap library's madvise");
    expect_told("madvise");
    free(block);
    block = watch(MIB);
    mprotect(block, 1, PROT_READ);
    expect_told("a block that became private");
    free(block);
}
