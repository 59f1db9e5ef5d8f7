#include "core/objects.h"

#include <dlfcn.h>
#include <link.h>
#include <stddef.h>

struct search {
    uintptr_t address;
    const char *path;
};

/* Not dladdr, which also searches the object's symbols and takes microseconds to do it. */
static int visit(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        if (part->p_type == PT_LOAD &&
            search->address - (object->dlpi_addr + part->p_vaddr) < part->p_memsz) {
            search->path = object->dlpi_name;
            return 1;
        }
    }
    return 0;
}

void *rdp_object_hold(uintptr_t address)
{
    struct search search = {address, NULL};
    if (address)
        dl_iterate_phdr(visit, &search);
    /* The program itself has an empty name. */
    if (!search.path || !*search.path)
        return NULL;
    return dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
}

void rdp_object_release(void *object)
{
    if (object)
        dlclose(object);
}
