#include "section.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

size_t rdp_section_bytes(const CFI_cdesc_t *array)
{
    size_t bytes = array->elem_len;
    for (int i = 0; i < array->rank; i++) {
        CFI_index_t extent = array->dim[i].extent;
        if (extent == -1 && i == array->rank - 1)
            return SIZE_MAX;
        bytes *= extent > 0 ? (size_t)extent : 0;
    }
    return bytes;
}

/* How many leading dimensions lie together in memory, and the bytes of one such run. */
static int dense_dimensions(const CFI_cdesc_t *array, size_t *run)
{
    int dense = 0;
    for (*run = array->elem_len; dense < array->rank; dense++) {
        const CFI_dim_t *dim = &array->dim[dense];
        if (dim->extent != 1 && dim->sm != (CFI_index_t)*run)
            break;
        *run *= (size_t)dim->extent;
    }
    return dense;
}

bool rdp_section_has_gaps(const CFI_cdesc_t *array)
{
    size_t run;
    return dense_dimensions(array, &run) < array->rank;
}

static void transfer(const CFI_cdesc_t *array, char *packed, size_t left, bool to_array)
{
    size_t run;
    int dense = dense_dimensions(array, &run);
    CFI_index_t index[CFI_MAX_RANK] = {0};
    ptrdiff_t offset = 0;
    while (left > 0) {
        size_t now = left < run ? left : run;
        char *place = (char *)array->base_addr + offset;
        memcpy(to_array ? place : packed, to_array ? packed : place, now);
        packed += now;
        left -= now;
        for (int i = dense; i < array->rank; i++) {
            offset += array->dim[i].sm;
            if (++index[i] < array->dim[i].extent)
                break;
            offset -= index[i] * array->dim[i].sm;
            index[i] = 0;
        }
    }
}

void rdp_section_read(const CFI_cdesc_t *array, void *to, size_t bytes)
{
    transfer(array, to, bytes, false);
}

void rdp_section_write(const CFI_cdesc_t *array, const void *from, size_t bytes)
{
    transfer(array, (char *)from, bytes, true);
}

bool rdp_section_open(const CFI_cdesc_t *array, size_t bytes, rdp_section *section)
{
    size_t run;
    *section = (rdp_section){.data = array->base_addr};
    if (bytes == 0 || dense_dimensions(array, &run) == array->rank || bytes <= run)
        return true;
    void *copy = malloc(bytes);
    if (!copy)
        return false;
    *section = (rdp_section){copy, array, bytes};
    rdp_section_read(array, copy, bytes);
    return true;
}

void rdp_section_close(rdp_section *section, bool write_back)
{
    if (!section->copy_of)
        return;
    if (write_back)
        rdp_section_write(section->copy_of, section->data, section->bytes);
    free(section->data);
}
