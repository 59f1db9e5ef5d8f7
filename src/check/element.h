/* One element of a datatype, seen as the numbers in it: to compare it, and to show it. */
#ifndef RDP_CHECK_ELEMENT_H
#define RDP_CHECK_ELEMENT_H

#include "devices/typemap.h"

#include <stdio.h>

/* Neighbouring values of one basic type, in the order that MPI_Pack gives them. */
typedef struct rdp_values {
    int scalar; /* REDOP_SCALAR_REAL_, _COMPLEX_, _SIGNED_, _UNSIGNED_, or _NONE_ for bytes */
    size_t size, count; /* a complex number is two values */
} rdp_values;

/* An element lies in a slot of `extent` bytes, which starts lower_bound bytes after its address.
 * The functions below take slots. */
typedef struct rdp_element_type {
    MPI_Datatype type;
    const rdp_typemap *map; /* held */
    ptrdiff_t lower_bound;
    size_t extent;
    size_t first, end; /* of the data, within the slot */
    size_t size;
    rdp_values *values;
    size_t length, room;
    char *packed; /* room for RDP_MOST_ELEMENTS */
} rdp_element_type;

enum { RDP_MOST_ELEMENTS = 5 };

/* Close it after a failure too. One of all zeros may also be closed. */
int rdp_element_open(rdp_element_type *element, MPI_Datatype type);
void rdp_element_close(rdp_element_type *element);

/* The datatype says nothing of what its bytes are, or which of them are padding. */
bool rdp_element_is_opaque(const rdp_element_type *element);

/* Compares slots[0] with slots[1]; the other count - 2 are the operands that they came from. They
 * are the same if their bits are, apart from a NaN's, or if they are within a nonzero tolerance.
 * Otherwise *position gets the number of the first value that differs. */
bool rdp_element_same(const rdp_element_type *element, const char *const *slots, int count,
                      double tolerance, size_t *position);

/* Writes the element, or if it is long, the part around the value at position. */
void rdp_element_print(const rdp_element_type *element, const char *slot, size_t position,
                       FILE *to);

#endif
