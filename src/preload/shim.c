/* The names that the program calls. Each finds its function at its first call. Nothing runs in a
 * process that calls none of them. */
#include "preload/callers.h"
#include "preload/loader.h"

#include <stdatomic.h>
#include <stdint.h>

/* One MPI's handles are ints and another's are pointers. Either takes one register or stack slot,
 * as a count does, so a whole word carries any of them unchanged. */
typedef uintptr_t word;

#define WORDS_1(type) type a
#define WORDS_2(type) type a, type b
#define WORDS_3(type) type a, type b, type c
#define WORDS_4(type) WORDS_3(type), type d
#define WORDS_5(type) WORDS_4(type), type e
#define WORDS_ROOTLESS(type) type a, type b, type c, type d, type e, type f
#define WORDS_UNEVEN(type) WORDS_ROOTLESS(type)
#define WORDS_ROOTED(type) WORDS_ROOTLESS(type), type g
#define WORDS_BLOCKING(type)
#define WORDS_NONBLOCKING(type) , type z
#define WORDS_PERSISTENT(type) , type y, type z
#define WORDS(parameters, mode, type) (WORDS_##parameters(type) WORDS_##mode(type))

enum { NO_MPI = 1 };

#define EXPORTED __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)
#define CALL(function, parameters, arguments) ((int(*) parameters)(function)) arguments

typedef struct targets {
    _Atomic(rdp_function *) core, next;
    atomic_bool next_is_profiler;
} targets;

static __attribute__((cold, noinline)) bool
look_for(targets *kept, const char *name, const char *twin, rdp_entry entry, const void *caller)
{
    rdp_targets found = rdp_resolve(name, twin, entry, caller);
    kept->core = found.core;
    kept->next_is_profiler = found.next_is_profiler;
    kept->next = found.next;
    return found.next != NULL;
}

#define FIND(name, twin, entry)                                                                    \
    static targets kept;                                                                           \
    if (!kept.next && !look_for(&kept, #name, twin, entry, CALLER))                                \
    return NO_MPI

/* The entry whose call by its MPI_ name this thread has handed to a profiler. It comes back by the
 * PMPI_ name. */
static _Thread_local __attribute__((tls_model("initial-exec"))) rdp_entry with_profiler;

#define REPLACE(name, parameters, arguments)                                                       \
    EXPORTED int MPI_##name parameters                                                             \
    {                                                                                              \
        FIND(MPI_##name, "PMPI_" #name, RDP_ENTRY_##name);                                         \
        rdp_function *core = kept.core;                                                            \
        if (core || !kept.next_is_profiler)                                                        \
            return CALL(core ? core : kept.next, parameters, arguments);                           \
        rdp_entry outer = with_profiler;                                                           \
        with_profiler = RDP_ENTRY_##name;                                                          \
        int code = CALL(kept.next, parameters, arguments);                                         \
        with_profiler = outer;                                                                     \
        return code;                                                                               \
    }                                                                                              \
    EXPORTED int PMPI_##name parameters                                                            \
    {                                                                                              \
        FIND(PMPI_##name, NULL, RDP_ENTRY_##name);                                                 \
        rdp_function *core = kept.core;                                                            \
        bool is_programs = with_profiler == RDP_ENTRY_##name || rdp_is_in_bindings(CALLER);        \
        return CALL(core && is_programs ? core : kept.next, parameters, arguments);                \
    }

#define TAKE(name, parameters, width, collective, mode)                                            \
    REPLACE(name, WORDS(parameters, mode, word), WORDS(parameters, mode, ))

RDP_TAKEN(TAKE)

#define LIST(...) __VA_ARGS__
#define WRAP(name, twin, entry, applies, parameters, arguments)                                    \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        FIND(name, twin, entry);                                                                   \
        rdp_function *core = kept.core, *next = kept.next;                                         \
        if (core && (applies))                                                                     \
            return CALL(core, (LIST parameters, rdp_function *), (LIST arguments, next));          \
        return CALL(next, parameters, arguments);                                                  \
    }

#define WRAP_PROGRAMS(prefix, name, parameters, arguments)                                         \
    WRAP(prefix##name, NULL, RDP_ENTRY_##name, true, parameters, arguments)                        \
    WRAP(P##prefix##name, NULL, RDP_ENTRY_##name, rdp_is_in_bindings(CALLER), parameters, arguments)

#define WRAP_PLAIN(name, arity, function)                                                          \
    WRAP_PROGRAMS(MPI_, name, (WORDS_##arity(word)), (WORDS_##arity()))
#define COUNT(name, parameters, width, collective, mode)                                           \
    WRAP_PROGRAMS(MPI_, name, WORDS(parameters, mode, word), WORDS(parameters, mode, ))
#define COUNT_EXTENSION(name, parameters, width, collective, mode)                                 \
    WRAP_PROGRAMS(MPIX_, name, WORDS(parameters, mode, word), WORDS(parameters, mode, ))

RDP_ALLOCATIONS(WRAP_PLAIN)
RDP_STARTS(WRAP_PLAIN)
RDP_WAITS(WRAP_PLAIN)
RDP_COUNTED(COUNT)
#if defined(WITH_PERSISTENT)
RDP_PERSISTENTS(COUNT)
#elif defined(WITH_PERSISTENT_EXTENSION)
RDP_PERSISTENTS(COUNT_EXTENSION)
#endif

#define END_1(name, twin, entry) WRAP(name, twin, entry, true, (word a), (a))
#define END_3(name, twin, entry) WRAP(name, twin, entry, true, (WORDS_3(word)), (WORDS_3()))
#define END_0(name, twin, entry)                                                                   \
    EXPORTED int name(void)                                                                        \
    {                                                                                              \
        FIND(name, twin, entry);                                                                   \
        rdp_function *core = kept.core, *next = kept.next;                                         \
        return core ? CALL(core, (rdp_function *), (next)) : CALL(next, (void), ());               \
    }
#define END(name, arity, function)                                                                 \
    END_##arity(MPI_##name, "PMPI_" #name, RDP_ENTRY_##name)                                       \
        END_##arity(PMPI_##name, NULL, RDP_ENTRY_##name)

RDP_ENDINGS(END)

/* libredop calls this with each MPI_Op that it makes. */
EXPORTED void redop_preload_note_op(const void *op)
{
    static targets kept;
    if (!kept.next)
        look_for(&kept, "PMPI_Init", NULL, RDP_ENTRY_NOTE_OP, CALLER);
    rdp_function *core = kept.core;
    if (core)
        ((void (*)(const void *))core)(op);
}
