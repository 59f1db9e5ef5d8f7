/* Trampolines from libffi: as many as memory holds. */
#include "trampoline.h"

#include <ffi.h>
#include <pthread.h>
#include <string.h>

/* libffi before 3.6 races with itself on first use. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ffi_cif signature;
static bool prepared;

/* Where writable code is denied, libffi's heap is a shared file mapping, so a forked child that
 * allocated or freed would overwrite its parent's closures. */
static bool in_forked_child;

static void note_fork(void)
{
    in_forked_child = true;
}

static bool prepare(void)
{
    static ffi_type *arguments[] = {&ffi_type_pointer, &ffi_type_pointer, &ffi_type_pointer,
                                    &ffi_type_pointer};
    if (!prepared)
        prepared =
            ffi_prep_cif(&signature, FFI_DEFAULT_ABI, 4, &ffi_type_void, arguments) == FFI_OK &&
            pthread_atfork(NULL, NULL, note_fork) == 0;
    return prepared;
}

static void forward(ffi_cif *cif, void *result, void **arguments, void *data)
{
    (void)cif;
    (void)result;
    const rdp_trampoline *trampoline = data;
    trampoline->target(*(void **)arguments[0], *(void **)arguments[1], *(void **)arguments[2],
                       *(void **)arguments[3], trampoline->context);
}

bool rdp_closure_bind(rdp_trampoline *trampoline)
{
    if (in_forked_child)
        return false;
    void *code = NULL;
    pthread_mutex_lock(&lock);
    ffi_closure *closure = prepare() ? ffi_closure_alloc(sizeof *closure, &code) : NULL;
    if (closure && ffi_prep_closure_loc(closure, &signature, forward, trampoline, code) != FFI_OK) {
        ffi_closure_free(closure);
        closure = NULL;
    }
    pthread_mutex_unlock(&lock);
    if (!closure)
        return false;
    trampoline->closure = closure;
    memcpy(&trampoline->entry, &code, sizeof code);
    return true;
}

void rdp_closure_unbind(rdp_trampoline *trampoline)
{
    if (!in_forked_child) {
        pthread_mutex_lock(&lock);
        ffi_closure_free(trampoline->closure);
        pthread_mutex_unlock(&lock);
    }
    trampoline->closure = NULL;
    trampoline->entry = NULL;
}
