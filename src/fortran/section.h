/* A Fortran array of any rank and strides, as contiguous memory. */
#ifndef RDP_SECTION_H
#define RDP_SECTION_H

#include <ISO_Fortran_binding.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct rdp_section {
    void *data;
    const CFI_cdesc_t *copy_of; /* NULL if data is the array itself */
    size_t bytes;               /* of the copy */
} rdp_section;

/* The array's size. SIZE_MAX for an assumed-size array, whose size nobody knows. */
size_t rdp_section_bytes(const CFI_cdesc_t *array);

bool rdp_section_has_gaps(const CFI_cdesc_t *array);

/* Copy the array's first bytes, which it must have, to or from contiguous memory. */
void rdp_section_read(const CFI_cdesc_t *array, void *to, size_t bytes);
void rdp_section_write(const CFI_cdesc_t *array, const void *from, size_t bytes);

/* Gives the array's first bytes, which it must have, copying them if it has gaps. Returns false if
 * there is no memory for that. */
bool rdp_section_open(const CFI_cdesc_t *array, size_t bytes, rdp_section *section);

/* Frees a copy, after writing it back to the array if asked. */
void rdp_section_close(rdp_section *section, bool write_back);

#endif
