/* Trampolines compiled in advance: a fixed pool that needs no executable memory at run time. */
#include "trampoline.h"

#include <pthread.h>
#include <stddef.h>

static const rdp_trampoline *bound[RDP_THUNK_COUNT];

/* Each name is its slot's number in octal. */
/* clang-format off */
#define EACH_OF_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_OF_64(X, n)                                                                           \
    EACH_OF_8(X, n##0) EACH_OF_8(X, n##1) EACH_OF_8(X, n##2) EACH_OF_8(X, n##3)                    \
    EACH_OF_8(X, n##4) EACH_OF_8(X, n##5) EACH_OF_8(X, n##6) EACH_OF_8(X, n##7)
#define EACH_OF_512(X, n)                                                                          \
    EACH_OF_64(X, n##0) EACH_OF_64(X, n##1) EACH_OF_64(X, n##2) EACH_OF_64(X, n##3)                \
    EACH_OF_64(X, n##4) EACH_OF_64(X, n##5) EACH_OF_64(X, n##6) EACH_OF_64(X, n##7)
#define EACH_SLOT(X) EACH_OF_512(X, 00) EACH_OF_512(X, 01)

#define DEFINE_THUNK(slot)                                                                         \
    static void thunk_##slot(void *in, void *inout, void *length, void *type)                      \
    {                                                                                              \
        bound[slot]->target(in, inout, length, type, bound[slot]->context);                        \
    }
#define LIST_THUNK(slot) thunk_##slot,

EACH_SLOT(DEFINE_THUNK)
static rdp_entry_fn *const thunks[] = {EACH_SLOT(LIST_THUNK)};
/* clang-format on */

_Static_assert(sizeof thunks / sizeof *thunks == RDP_THUNK_COUNT, "one thunk for each slot");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int returned[RDP_THUNK_COUNT];
static int returned_count;
static int first_unused;

bool rdp_thunk_bind(rdp_trampoline *trampoline)
{
    int slot = -1;
    pthread_mutex_lock(&lock);
    if (returned_count > 0)
        slot = returned[--returned_count];
    else if (first_unused < RDP_THUNK_COUNT)
        slot = first_unused++;
    pthread_mutex_unlock(&lock);
    if (slot < 0)
        return false;
    bound[slot] = trampoline;
    trampoline->thunk = slot;
    trampoline->entry = thunks[slot];
    return true;
}

void rdp_thunk_unbind(rdp_trampoline *trampoline)
{
    bound[trampoline->thunk] = NULL;
    trampoline->entry = NULL;
    pthread_mutex_lock(&lock);
    returned[returned_count++] = trampoline->thunk;
    pthread_mutex_unlock(&lock);
}
