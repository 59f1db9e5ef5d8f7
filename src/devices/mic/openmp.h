/* The OpenMP offload runtime that the program has loaded. redop never loads one itself. */
#ifndef RDP_OPENMP_H
#define RDP_OPENMP_H

#include <stddef.h>

typedef struct rdp_openmp {
    int (*device_count)(void);
    int (*initial_device)(void);
    void *(*allocate)(size_t bytes, int device);
    void (*release)(void *pointer, int device);
    int (*copy)(void *to, const void *from, size_t bytes, size_t to_offset, size_t from_offset,
                int to_device, int from_device);
    int (*copy_box)(void *to, const void *from, size_t element_size, int dimensions,
                    const size_t *volume, const size_t *to_offsets, const size_t *from_offsets,
                    const size_t *to_shape, const size_t *from_shape, int to_device,
                    int from_device);
} rdp_openmp;

/* Finds a runtime that has devices, and keeps it loaded. object is a dlopen handle whose libraries
 * may hold it, or NULL. */
int rdp_openmp_find(void *object);

/* The runtime, once rdp_openmp_find has succeeded. */
const rdp_openmp *rdp_openmp_get(void);

#endif
