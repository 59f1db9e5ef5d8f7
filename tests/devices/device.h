/* The device under test, and its memory. TEST_DEVICE names the kind: cpu, cuda or mic. A missing
 * device skips the program, or fails it if TEST_DEVICE_REQUIRED is set. */
#ifndef DEVICE_H
#define DEVICE_H

#include "harness.h"

#include <stdbool.h>

redop_device device_kind(void);
int device_index(void);

/* Bytes on the host or on the device. Under the cpu kind both are the host's. The buffer ends
 * where its allocation does, so that a strict driver or a sanitizer sees an overrun. */
typedef struct buffer {
    char *bytes;
    size_t size;
    bool on_device;
    char *allocation;
} buffer;

/* A copy of size bytes of contents, which starts offset bytes into its allocation. */
buffer buffer_make(bool on_device, size_t offset, const void *contents, size_t size);

/* The buffer holds these bytes, and those before it are untouched. `what` names it in a failure. */
void buffer_expect(const buffer *tested, const void *expected, const char *what);

void buffer_free(buffer *tested);

#endif
