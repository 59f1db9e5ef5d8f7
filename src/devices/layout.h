/* What redop needs to know of an MPI datatype. */
#ifndef RDP_LAYOUT_H
#define RDP_LAYOUT_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

/* Element i's data lies within [first, end) bytes of buffer + i * extent. */
typedef struct rdp_layout {
    MPI_Count size;
    MPI_Count extent;
    MPI_Count first;
    MPI_Count end;
} rdp_layout;

typedef struct rdp_run {
    ptrdiff_t first;
    size_t bytes;
} rdp_run;

int rdp_layout_of(MPI_Datatype type, rdp_layout *layout);

/* The elements fill the buffer from its start, with no holes. */
static inline bool rdp_layout_is_dense(const rdp_layout *layout)
{
    return layout->size > 0 && layout->size == layout->extent && layout->first == 0 &&
           layout->end == layout->extent;
}

/* The bytes that count > 0 elements span start at buffer + *offset. */
size_t rdp_layout_span(const rdp_layout *layout, size_t count, ptrdiff_t *offset);

/* The REDOP_SCALAR_*_ kind of a basic datatype; REDOP_SCALAR_NONE_ for any other. */
int rdp_scalar_of(MPI_Datatype type);

/* The basic datatype for a scalar of this kind and size, or MPI_DATATYPE_NULL. */
MPI_Datatype rdp_scalar_type(int scalar, size_t size);

/* A datatype's name for a message. */
void rdp_type_name(MPI_Datatype type, char name[MPI_MAX_OBJECT_NAME]);

#endif
