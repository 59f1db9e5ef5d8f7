#include "devices/mic/image.h"
#include "core/error.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>

/* How clang names a region's entry, and after a dot the symbol that stands for it on the host. */
#define ENTRY_PREFIX "__omp_offloading_"

/* Constants are read from end to end, across the gaps that a sanitizer puts between them. */
#define READS_ALL __attribute__((no_sanitize_address))

enum { MAX_IMAGES = 16 };

typedef struct dl_phdr_info loaded_object;

struct bytes {
    const char *start, *end;
};

struct dynamic {
    struct bytes names;
    const ElfW(Sym) * symbols;
    const ElfW(Rela) * relocations;
    size_t relocation_count;
};

struct inspection {
    const char *kernel;
    uintptr_t address;
    int status;
};

static READS_ALL const char *search(struct bytes where, const char *text, size_t length)
{
    for (const char *at = where.start; where.end - at >= (ptrdiff_t)length; at++) {
        size_t same = 0;
        while (same < length && at[same] == text[same])
            same++;
        if (same == length)
            return at;
    }
    return NULL;
}

static struct bytes segment_bytes(const loaded_object *object, const ElfW(Phdr) * segment)
{
    const char *start = (const char *)(object->dlpi_addr + segment->p_vaddr);
    return (struct bytes){start, start + segment->p_memsz};
}

static bool contains(const loaded_object *object, uintptr_t address)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

static struct dynamic read_dynamic(const loaded_object *object)
{
    uintptr_t values[DT_NUM] = {0};
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *entry = (const void *)segment_bytes(object, &object->dlpi_phdr[i]).start;
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag > 0 && entry->d_tag < DT_NUM)
                values[entry->d_tag] = entry->d_un.d_val;
    }
    /* Whether the loader has added the base address depends on the C library and the processor. */
    uintptr_t base = contains(object, values[DT_STRTAB]) ? 0 : object->dlpi_addr;
    const char *names = (const char *)(base + values[DT_STRTAB]);
    return (struct dynamic){{names, values[DT_STRSZ] ? names + values[DT_STRSZ] : names},
                            (const void *)(base + values[DT_SYMTAB]),
                            (const void *)(base + values[DT_RELA]),
                            values[DT_RELASZ] / sizeof(ElfW(Rela))};
}

static bool mentions(const struct dynamic *dynamic, const char *symbol)
{
    size_t bytes = (size_t)(dynamic->names.end - dynamic->names.start);
    return bytes > 0 && memmem(dynamic->names.start, bytes, symbol, strlen(symbol));
}

/* The loader gave one of the object's regions the identity of another object's. */
static bool is_interposed(const loaded_object *object, const struct dynamic *dynamic)
{
    for (size_t i = 0; i < dynamic->relocation_count; i++) {
        const ElfW(Rela) *relocation = &dynamic->relocations[i];
        size_t symbol = sizeof(void *) == 8 ? ELF64_R_SYM((uint64_t)relocation->r_info)
                                            : ELF32_R_SYM(relocation->r_info);
        const char *name = dynamic->names.start + dynamic->symbols[symbol].st_name;
        uintptr_t target;
        if (strncmp(name, "." ENTRY_PREFIX, sizeof ENTRY_PREFIX) != 0)
            continue;
        memcpy(&target, (const void *)(object->dlpi_addr + relocation->r_offset), sizeof target);
        if (!contains(object, target))
            return true;
    }
    return false;
}

/* Where the shared library that starts at `rest` ends, or NULL if none does. A GPU's code is not
 * counted: nvcc embeds some too. */
static READS_ALL const char *image_end(struct bytes rest)
{
    Elf64_Ehdr header;
    size_t room = (size_t)(rest.end - rest.start);
    if (room < sizeof header)
        return NULL;
    for (size_t i = 0; i < sizeof header; i++)
        ((char *)&header)[i] = ((const volatile char *)rest.start)[i];
    size_t table = (size_t)header.e_shnum * header.e_shentsize;
    bool is_image = header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_type == ET_DYN &&
                    header.e_machine != EM_CUDA && header.e_machine != EM_AMDGPU &&
                    header.e_shoff >= sizeof header && header.e_shoff <= room &&
                    table <= room - header.e_shoff;
    return is_image ? rest.start + header.e_shoff + table : NULL;
}

static int find_images(struct bytes constants, struct bytes images[MAX_IMAGES])
{
    int count = 0;
    struct bytes rest = {constants.start + 1, constants.end};
    while (count < MAX_IMAGES && (rest.start = search(rest, ELFMAG, SELFMAG))) {
        struct bytes image = {rest.start, image_end(rest)};
        if (image.end)
            images[count++] = image;
        rest.start = image.end ? image.end : rest.start + 1;
    }
    return count;
}

static READS_ALL size_t length_within(struct bytes text)
{
    const volatile char *end = text.start;
    while (end < text.end && *end)
        end++;
    return (size_t)(end - text.start);
}

/* The name of a region that the host code has and the device images lack, or NULL. An image in a
 * form that is not recognised here, such as bitcode, is taken on trust. */
static const char *missing_entry(struct bytes constants)
{
    struct bytes images[MAX_IMAGES], rest = constants;
    int count = find_images(constants, images);
    while (count > 0 && (rest.start = search(rest, "\0" ENTRY_PREFIX, sizeof ENTRY_PREFIX))) {
        rest.start++;
        size_t length = length_within(rest);
        bool present = false;
        for (int i = 0; i < count && !present; i++)
            present = (rest.start > images[i].start && rest.start < images[i].end) ||
                      search(images[i], rest.start, length);
        if (!present)
            return rest.start;
    }
    return NULL;
}

static const char *name_of(const loaded_object *object)
{
    return *object->dlpi_name ? object->dlpi_name : "the program";
}

static int check_entries(const char *kernel, const loaded_object *object)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R)
            continue;
        const char *missing = missing_entry(segment_bytes(object, segment));
        if (missing)
            return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                            "kernel %s cannot run on MIC: the device image in %s lacks %.200s: "
                            "give clang's link that object file itself, not a static archive",
                            kernel, name_of(object), missing);
    }
    return REDOP_SUCCESS;
}

/* One incomplete image fails the runtime's start on a device, whichever kernel is launched. */
static int inspect(loaded_object *object, size_t size, void *data)
{
    (void)size;
    struct inspection *inspection = data;
    struct dynamic dynamic = read_dynamic(object);
    bool has_image = mentions(&dynamic, "__tgt_register_lib");
    bool has_kernel = contains(object, inspection->address);
    if (has_kernel && !has_image && mentions(&dynamic, "__tgt_target"))
        inspection->status =
            RDP_FAIL(REDOP_ERR_NO_DEVICE,
                     "kernel %s cannot run on MIC: the link of %s left out the device image: link "
                     "it with clang and the flags of pkg-config --libs redop-mic",
                     inspection->kernel, name_of(object));
    else if (has_kernel && is_interposed(object, &dynamic))
        inspection->status =
            RDP_FAIL(REDOP_ERR_NO_DEVICE,
                     "kernel %s cannot run on MIC: %s would run the regions of another library "
                     "that was built from the same source file: link it with -Wl,-Bsymbolic",
                     inspection->kernel, name_of(object));
    else if (has_image)
        inspection->status = check_entries(inspection->kernel, object);
    return inspection->status;
}

int rdp_image_check(const char *kernel, uintptr_t address)
{
    struct inspection inspection = {kernel, address, REDOP_SUCCESS};
    dl_iterate_phdr(inspect, &inspection);
    return inspection.status;
}
