#include "preload/callers.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

/* Code that is never unloaded: the program's, and that of the bindings that have called. */
enum { MOST_KNOWN = 16 };
static struct code {
    _Atomic uintptr_t start, bytes;
    atomic_bool is_binding;
} known[MOST_KNOWN];
static atomic_uint known_count;

/* As in libmpi_mpifh, libmpi_usempif08, libmpifort and libmpichfort. */
static bool names_bindings(const char *path)
{
    const char *name = basename(path);
    return strncmp(name, "libmpi", strlen("libmpi")) == 0 &&
           (strstr(name, "mpifh") || strstr(name, "usempi") || strstr(name, "fort"));
}

typedef struct search {
    uintptr_t address, start, bytes;
    const char *path; /* empty for the program */
} search;

static int find_segment(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    search *found = data;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && found->address - start < segment->p_memsz) {
            *found = (search){found->address, start, segment->p_memsz, object->dlpi_name};
            return 1;
        }
    }
    return 0;
}

static void remember(const search *found, bool is_binding)
{
    unsigned place = known_count < MOST_KNOWN ? known_count++ : MOST_KNOWN;
    if (place >= MOST_KNOWN || (is_binding && !dlopen(found->path, RTLD_LAZY | RTLD_NOLOAD)))
        return;
    known[place].is_binding = is_binding;
    known[place].start = found->start;
    known[place].bytes = found->bytes;
}

static int read_unload_count(struct dl_phdr_info *object, size_t size, void *unloads)
{
    (void)size;
    *(unsigned long long *)unloads = object->dlpi_subs;
    return 1;
}

/* Another library's addresses may go to the bindings once it has been unloaded. */
static __attribute__((noinline)) bool look_up(uintptr_t address)
{
    static _Thread_local search other;
    static _Thread_local unsigned long long unloads_then;
    unsigned long long unloads = 0;
    dl_iterate_phdr(read_unload_count, &unloads);
    if (unloads == unloads_then && address - other.start < other.bytes)
        return false;
    search found = {.address = address};
    if (!dl_iterate_phdr(find_segment, &found))
        return false;
    bool is_binding = names_bindings(found.path);
    if (is_binding || !*found.path) {
        remember(&found, is_binding);
    } else {
        other = found;
        unloads_then = unloads;
    }
    return is_binding;
}

bool rdp_is_in_bindings(const void *address)
{
    for (unsigned i = 0; i < known_count && i < MOST_KNOWN; i++) {
        uintptr_t bytes = known[i].bytes;
        if ((uintptr_t)address - known[i].start < bytes)
            return known[i].is_binding;
    }
    return look_up((uintptr_t)address);
}
