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

static void transfer(const rdp_section *section, bool to_array)
{
    const CFI_cdesc_t *array = section->copy_of;
    size_t run, left = section->elements * array->elem_len;
    int dense = dense_dimensions(array, &run);
    CFI_index_t index[CFI_MAX_RANK] = {0};
    ptrdiff_t offset = 0;
    for (char *packed = section->data; left > 0;) {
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

bool rdp_section_open(const CFI_cdesc_t *array, size_t bytes, rdp_section *section)
{
    size_t run;
    *section = (rdp_section){.data = array->base_addr};
    if (bytes == 0 || dense_dimensions(array, &run) == array->rank || bytes <= run)
        return true;
    size_t elements = (bytes - 1) / array->elem_len + 1;
    void *copy = malloc(elements * array->elem_len);
    if (!copy)
        return false;
    *section = (rdp_section){copy, array, elements};
    transfer(section, false);
    return true;
}

void rdp_section_close(rdp_section *section, bool write_back)
{
    if (!section->copy_of)
        return;
    if (write_back)
        transfer(section, true);
    free(section->data);
}
