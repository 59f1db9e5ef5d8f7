#include "library.h"
#include "failure.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define TEXT_OF(name) #name
#define NAME_OF(macro) TEXT_OF(macro)

#define LINKED(name) .name = redop_##name,
const library linked_library = {LIBRARY_FUNCTIONS(LINKED)};
library other_library;

static bool read_at(int file, void *to, size_t bytes, size_t offset)
{
    return pread(file, to, bytes, (off_t)offset) == (ssize_t)bytes;
}

/* Both builds export the same names, so the second one's calls to itself would reach the first.
 * RTLD_DEEPBIND would stop that, but also part it from the program's malloc and from the program's
 * copies of Open MPI's handles. DT_SYMBOLIC does no more than is needed. It takes the place of the
 * soname, which the builds may share too. */
static bool bind_to_itself(int file)
{
    ElfW(Ehdr) header;
    if (!read_at(file, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    ElfW(Phdr) segment = {0};
    for (size_t i = 0; segment.p_type != PT_DYNAMIC; i++)
        if (i == header.e_phnum ||
            !read_at(file, &segment, sizeof segment, header.e_phoff + i * sizeof segment))
            return false;
    ElfW(Dyn) entry;
    for (size_t at = segment.p_offset;
         read_at(file, &entry, sizeof entry, at) && entry.d_tag != DT_NULL; at += sizeof entry)
        if (entry.d_tag == DT_SONAME) {
            entry = (ElfW(Dyn)){.d_tag = DT_SYMBOLIC};
            return pwrite(file, &entry, sizeof entry, (off_t)at) == sizeof entry;
        }
    return false;
}

/* A descriptor, or -1 after a failure. */
static int copy_to_memory(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    int copy = file < 0 ? -1 : memfd_create("libredop-other.so", MFD_CLOEXEC);
    ssize_t sent = copy < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(copy, file, NULL, 1 << 30);
    if (sent < 0)
        fail("--other-build: cannot read %s: %s", path, strerror(errno));
    if (sent < 0 && copy >= 0)
        close(copy);
    if (file >= 0)
        close(file);
    return sent < 0 ? -1 : copy;
}

bool load_other_library(const char *path)
{
    /* It stays open, so that its name goes on meaning this library. */
    int copy = copy_to_memory(path);
    if (copy < 0)
        return false;
    if (!bind_to_itself(copy))
        return fail("--other-build: %s is no shared library", path);
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", copy);
    void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return fail("--other-build: cannot load %s: %s", path, dlerror());
    if (!dlsym(handle, NAME_OF(REDOP_MPI_ABI_)))
        return fail("--other-build: %s is no libredop.so for this program's MPI", path);
    void *symbol;
#define LOOK_UP(name)                                                                              \
    symbol = dlsym(handle, "redop_" #name);                                                        \
    memcpy(&other_library.name, &symbol, sizeof symbol);
    LIBRARY_FUNCTIONS(LOOK_UP)
    return true;
}

bool has_function(const library *redop, const char *name)
{
#define IS_THERE(function) (strcmp(name, #function) == 0 && redop->function) ||
    return LIBRARY_FUNCTIONS(IS_THERE) false;
}

bool succeeded_in(const library *redop, int status)
{
    return status == REDOP_SUCCESS || fail("%s", redop->last_error());
}
