/* A kernel that says where it ran. */
#ifndef WITNESS_H
#define WITNESS_H

#include <redop.h>
#include <stdint.h>

typedef struct testimony {
    const void *code;    /* an address in the loaded image that ran */
    const void *element; /* where the element was */
    int on_host, thread;
    unsigned char last_state_byte;
} testimony;

/* Its elements are testimonies, and its state is REDOP_MAX_STATE_SIZE bytes. */
extern const redop_kernel *const witness_kernel;

#endif
