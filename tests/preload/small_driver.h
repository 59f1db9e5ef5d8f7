/* A stand-in for the CUDA driver, with only what the layer calls. The CPU cannot touch its memory
 * outside a copy. */
#ifndef SMALL_DRIVER_H
#define SMALL_DRIVER_H

#include <stddef.h>

/* The first half is a context's, and the second is pooled memory that has none. */
enum { DEVICE_BYTES = 1 << 20 };

typedef struct small_driver {
    char *memory;
    char *view; /* the same bytes, for the test to read and write */
    int open;   /* contexts pushed or retained, and streams */
} small_driver;

#endif
