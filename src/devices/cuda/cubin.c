/* A cubin is an ELF file. Its sections of type INFO are lists of records: a format, an attribute,
 * and 16 bits that in one format count the bytes that follow. */
#include "devices/cuda/cubin.h"

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { INFO = SHT_LOPROC, FORMAT_SIZED = 4, FRAME_SIZE = 0x11, STACK_SIZE = 0x12 };

static bool read_at(rdp_cubin cubin, uint64_t offset, void *to, size_t bytes)
{
    if (offset > cubin.size || bytes > cubin.size - offset)
        return false;
    memcpy(to, cubin.bytes + offset, bytes);
    return true;
}

static size_t largest_in(rdp_cubin cubin, const Elf64_Shdr *section)
{
    struct {
        uint8_t format, attribute;
        uint16_t length;
    } record;
    struct {
        uint32_t function, bytes;
    } need;
    size_t largest = 0;
    for (uint64_t at = section->sh_offset; at - section->sh_offset < section->sh_size &&
                                           read_at(cubin, at, &record, sizeof record);) {
        at += sizeof record;
        if (record.format != FORMAT_SIZED)
            continue;
        /* With recursion the whole stack is given as all ones, and only the frames are known. */
        if ((record.attribute == FRAME_SIZE || record.attribute == STACK_SIZE) &&
            record.length == sizeof need && read_at(cubin, at, &need, sizeof need) &&
            need.bytes != UINT32_MAX && need.bytes > largest)
            largest = need.bytes;
        at += record.length;
    }
    return largest;
}

size_t rdp_cubin_stack_bytes(rdp_cubin cubin)
{
    Elf64_Ehdr header;
    if (!read_at(cubin, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    size_t largest = 0;
    for (uint64_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section;
        if (!read_at(cubin, header.e_shoff + i * header.e_shentsize, &section, sizeof section))
            break;
        size_t bytes = section.sh_type == INFO ? largest_in(cubin, &section) : 0;
        largest = bytes > largest ? bytes : largest;
    }
    return largest;
}
