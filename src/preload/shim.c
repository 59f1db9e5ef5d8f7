/* The names that the program calls. Each finds its function at its first call, and is a jump from
 * then on. Nothing runs in a process that calls none of them. */
#include "preload/loader.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* One MPI's handles are ints and another's are pointers. Either takes one register or stack slot,
 * so a whole word carries both unchanged. */
typedef uintptr_t word;
typedef int count_INT;
typedef int64_t count_LARGE;

enum { NO_MPI = 1 };

#define EXPORTED __attribute__((visibility("default")))

/* A hint of where to look first, kept out of the arguments so that later calls stay plain jumps. */
static _Atomic(const void *) last_caller;

#define REPLACE(name, twin, entry, parameters, arguments)                                          \
    static _Atomic(rdp_function *) name##_target;                                                  \
    static __attribute__((cold, noinline)) int name##_first parameters                             \
    {                                                                                              \
        rdp_targets found = rdp_resolve(#name, twin, entry, last_caller);                          \
        rdp_function *target = found.core ? found.core : found.next;                               \
        name##_target = target;                                                                    \
        return target ? ((int(*) parameters)target)arguments : NO_MPI;                             \
    }                                                                                              \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        rdp_function *target = atomic_load_explicit(&name##_target, memory_order_acquire);         \
        if (target)                                                                                \
            return ((int(*) parameters)target)arguments;                                           \
        last_caller = __builtin_return_address(0);                                                 \
        return name##_first arguments;                                                             \
    }

#define REPLACE_ROOTLESS(name, twin, entry, count)                                                 \
    REPLACE(name, twin, entry, (word a, word b, count c, word d, word e, word f),                  \
            (a, b, c, d, e, f))
#define REPLACE_ROOTED(name, twin, entry, count)                                                   \
    REPLACE(name, twin, entry, (word a, word b, count c, word d, word e, word f, word g),          \
            (a, b, c, d, e, f, g))

#define REPLACE_BOTH(name, parameters, width, collective)                                          \
    REPLACE_##parameters(MPI_##name, "PMPI_" #name, RDP_ENTRY_##name, count_##width)               \
        REPLACE_##parameters(PMPI_##name, NULL, RDP_ENTRY_##name, count_##width)

RDP_REDUCTIONS(REPLACE_BOTH)

typedef struct wrapping {
    _Atomic(rdp_function *) core, next;
} wrapping;

static bool resolve(wrapping *kept, const char *name, const char *twin, rdp_entry entry,
                    const void *caller)
{
    if (!kept->next) {
        rdp_targets found = rdp_resolve(name, twin, entry, caller);
        kept->core = found.core;
        kept->next = found.next;
    }
    return kept->next != NULL;
}

#define LIST(...) __VA_ARGS__
#define WRAP(name, twin, entry, parameters, arguments, core_parameters, core_arguments)            \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        static wrapping kept;                                                                      \
        if (!resolve(&kept, #name, twin, entry, __builtin_return_address(0)))                      \
            return NO_MPI;                                                                         \
        rdp_function *core = kept.core, *next = kept.next;                                         \
        return core ? ((int (*)(LIST core_parameters))core)(LIST core_arguments)                   \
                    : ((int(*) parameters)next)arguments;                                          \
    }

#define WRAP_0(name, twin, entry) WRAP(name, twin, entry, (void), (), (rdp_function *), (next))
#define WRAP_1(name, twin, entry)                                                                  \
    WRAP(name, twin, entry, (word a), (a), (word, rdp_function *), (a, next))

#define WRAP_BOTH(name, arity, function)                                                           \
    WRAP_##arity(MPI_##name, "PMPI_" #name, RDP_ENTRY_##name)                                      \
        WRAP_##arity(PMPI_##name, NULL, RDP_ENTRY_##name)

RDP_WRAPPED(WRAP_BOTH)

/* libredop calls this with each MPI_Op that it makes. */
EXPORTED void redop_preload_note_op(const void *op)
{
    static wrapping kept;
    resolve(&kept, "PMPI_Init", NULL, RDP_ENTRY_NOTE_OP, __builtin_return_address(0));
    rdp_function *core = kept.core;
    if (core)
        ((void (*)(const void *))core)(op);
}
