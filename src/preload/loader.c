/* Handles that lead to a function are never closed, since the shim keeps its address. */
#include "preload/loader.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_flag has_complained = ATOMIC_FLAG_INIT;

static void complain(const char *subject, const char *cause)
{
    if (!atomic_flag_test_and_set(&has_complained))
        fprintf(stderr, "redop-preload: off for this process: %s%s\n", subject, cause);
}

static void *open_loaded(const char *path)
{
    void *object = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!object)
        dlerror();
    return object;
}

static const char *path_at(const void *address)
{
    Dl_info about;
    return dladdr(address, &about) && about.dli_fname ? about.dli_fname : "";
}

static const char *own_path(void)
{
    return path_at(&has_complained);
}

/* A handle for the loaded library at path, if it or one that it needs has name, the shim aside. */
static void *scope_with(const char *name, const char *path)
{
    void *scope = *path ? open_loaded(path) : NULL;
    if (!scope)
        return NULL;
    void *symbol = rdp_look_up(scope, name);
    if (symbol && strcmp(path_at(symbol), own_path()) != 0)
        return scope;
    dlclose(scope);
    return NULL;
}

struct walk {
    int to_skip;
    char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct walk *walk = data;
    if (walk->to_skip-- > 0)
        return 0;
    snprintf(walk->path, sizeof walk->path, "%s", object->dlpi_name);
    return 1;
}

/* One walk for each library: dlopen inside a walk would take the loader's locks out of order. */
static void *first_scope_with(const char *name)
{
    struct walk walk;
    void *scope = NULL;
    for (int i = 0; !scope && (walk.to_skip = i, dl_iterate_phdr(copy_path, &walk)); i++)
        scope = scope_with(name, walk.path);
    return scope;
}

/* The loader noted the shim's folder before the program could change its own. */
static bool find_core(char path[PATH_MAX])
{
    char folder[PATH_MAX], link[2 * PATH_MAX];
    void *self = open_loaded(own_path());
    if (!self || dlinfo(self, RTLD_DI_ORIGIN, folder) != 0)
        return false;
    snprintf(link, sizeof link, "%s/%s", folder, basename(own_path()));
    if (!realpath(link, path) || strlen(path) + sizeof CORE_FILE > PATH_MAX)
        return false;
    memcpy(strrchr(path, '/') + 1, CORE_FILE, sizeof CORE_FILE);
    return true;
}

static bool leads_to(const char *library, const void *mpi_init)
{
    void *object = open_loaded(library);
    bool leads = object && rdp_look_up(object, "PMPI_Init") == mpi_init;
    if (object)
        dlclose(object);
    return leads;
}

static bool lies_within(size_t bytes, size_t offset, size_t length)
{
    return offset <= bytes && length <= bytes - offset;
}

static bool image_needs(const char *image, size_t bytes, const void *mpi_init)
{
    const ElfW(Ehdr) *header = (const void *)image;
    if (bytes < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        !lies_within(bytes, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr))))
        return false;
    const ElfW(Shdr) *sections = (const void *)(image + header->e_shoff);
    for (const ElfW(Shdr) *section = sections; section < sections + header->e_shnum; section++) {
        if (section->sh_type != SHT_DYNAMIC)
            continue;
        const char *names = image + sections[section->sh_link].sh_offset;
        for (const ElfW(Dyn) *tag = (const void *)(image + section->sh_offset); tag->d_tag; tag++)
            if (tag->d_tag == DT_NEEDED && leads_to(names + tag->d_un.d_val, mpi_init))
                return true;
    }
    return false;
}

/* An MPI's soname stands for its ABI. It is read from the core's file, since loading the core to
 * ask would bring a second MPI into a program that runs on another. */
static bool core_fits(const char *core, const void *mpi_init)
{
    int file = open(core, O_RDONLY | O_CLOEXEC);
    struct stat about;
    void *image = MAP_FAILED;
    if (file >= 0 && fstat(file, &about) == 0)
        image = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (file >= 0)
        close(file);
    if (image == MAP_FAILED) {
        complain(core, " cannot be read: keep it beside libredop-preload.so");
        return false;
    }
    bool fits = image_needs(image, (size_t)about.st_size, mpi_init);
    munmap(image, (size_t)about.st_size);
    if (!fits)
        complain(path_at(mpi_init), " is not the MPI that this redop was built for: build redop "
                                    "with the program's MPI");
    return fits;
}

static rdp_bind_fn *load_core(const void *mpi_init)
{
    char path[PATH_MAX];
    if (!find_core(path)) {
        complain(own_path(), " is no longer where it was loaded from");
        return NULL;
    }
    if (!core_fits(path, mpi_init))
        return NULL;
    void *core = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *bind = core ? dlsym(core, "rdp_preload_bind") : NULL;
    if (!bind)
        complain("", dlerror());
    return (rdp_bind_fn *)rdp_as_function(bind);
}

static void *find_symbol(const char *name, const void *caller)
{
    void *next = rdp_look_up(RTLD_NEXT, name);
    if (next)
        return next;
    /* A library loaded with RTLD_LOCAL, as Python's modules are, has its MPI in a scope apart. */
    void *scope = scope_with(name, path_at(caller));
    if (!scope)
        scope = first_scope_with(name);
    return scope ? rdp_look_up(scope, name) : NULL;
}

static rdp_function *find_hidden(const char *name, const void *caller)
{
    return rdp_as_function(find_symbol(name, caller));
}

static bool has_dynamic_name(const struct link_map *object, const char *name)
{
    uintptr_t names = 0;
    size_t bytes = 0;
    for (const ElfW(Dyn) *tag = object->l_ld; tag->d_tag; tag++) {
        if (tag->d_tag == DT_STRTAB)
            names = tag->d_un.d_ptr;
        if (tag->d_tag == DT_STRSZ)
            bytes = tag->d_un.d_val;
    }
    /* Where the dynamic section is read-only, the loader has not relocated it. */
    if (names < object->l_addr)
        names += object->l_addr;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return names && memmem((const void *)names, bytes, name, strlen(name) + 1) != NULL;
}

/* The library that holds `function` imports twin, so its calls of that come back to the shim. */
static bool imports(const void *function, const char *twin)
{
    Dl_info about;
    struct link_map *object;
    if (!dladdr1(function, &about, (void **)&object, RTLD_DL_LINKMAP) ||
        !has_dynamic_name(object, twin))
        return false;
    void *scope = open_loaded(about.dli_fname);
    return scope && strcmp(path_at(rdp_look_up(scope, twin)), about.dli_fname) != 0;
}

/* NULL if next is one of the stubs that serial builds use for MPI. Those have no PMPI names. */
static void *mpi_init_behind(const void *next, bool is_pmpi)
{
    void *mpi = scope_with("PMPI_Init", path_at(next));
    return mpi ? rdp_look_up(mpi, "PMPI_Init") : is_pmpi ? find_symbol("PMPI_Init", next) : NULL;
}

rdp_targets rdp_resolve(const char *name, const char *twin, rdp_entry entry, const void *caller)
{
    void *next = find_symbol(name, caller);
    if (!next) {
        complain(name, " was called, but no MPI is loaded");
        return (rdp_targets){NULL, NULL, false};
    }
    bool is_profiler = twin && imports(next, twin);
    void *mpi_init = is_profiler ? NULL : mpi_init_behind(next, !twin);
    rdp_bind_fn *bind = mpi_init ? load_core(mpi_init) : NULL;
    return (rdp_targets){bind ? bind(entry, find_hidden, mpi_init) : NULL, rdp_as_function(next),
                         is_profiler};
}
