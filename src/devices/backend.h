/* An accelerator kind: one table of functions, with one folder behind it. All that is the same for
 * every kind (choosing a device, chunking, staging, the collectives) is written once above this. */
#ifndef RDP_BACKEND_H
#define RDP_BACKEND_H

#include "devices/kernel.h"

#include <pthread.h>

/* The most sources that one fold takes. */
#define RDP_MAX_SOURCES 8

typedef enum rdp_space {
    RDP_SPACE_HOST,   /* ordinary memory, or pinned when redop allocates it */
    RDP_SPACE_DEVICE, /* memory that the device's kernels can address */
} rdp_space;

/* Names device memory to another process on the node. Plain bytes, sent as they are. */
typedef struct rdp_export {
    unsigned char handle[64];
    uint64_t offset; /* from the start of the allocation that the handle names */
} rdp_export;

/* Each function is thread-safe, returns a redop code with a message, and leaves the caller's own
 * device context as it found it. `index` has passed `open`. Work on a queue runs in order and is
 * complete only after `wait`. The NULL queue is the device's default one. */
typedef struct rdp_backend {
    const char *name;

    /* REDOP_ERR_NO_DEVICE, with the reason, in place of a count of 0. These two open nothing. */
    int (*count)(int *count);
    int (*describe)(int index, char *name, size_t size);

    /* Readies a device until MPI_Finalize. kernel is NULL for an op that only stages. On success
     * *program is what `fold` needs, until it is closed. REDOP_ERR_LIMIT says that the kernel is
     * too large for the device. close may be NULL, and calls neither MPI nor the device. */
    int (*open)(int index, const rdp_kernel *kernel, void **program);
    void (*close)(void *program);

    /* Whose memory this is. An error if it is another device's and out of this one's reach. */
    int (*locate)(int index, const void *pointer, size_t bytes, rdp_space *space);

    int (*allocate)(int index, rdp_space space, size_t bytes, void **pointer);
    void (*release)(int index, rdp_space space, void *pointer);

    int (*queue_create)(int index, void **queue);
    void (*queue_destroy)(int index, void *queue);

    /* Both waits call rdp_mpi_progress while they last. The second is for all work that the process
     * has queued anywhere and that could touch either buffer; it is NULL if `synchronous`. */
    int (*wait)(int index, void *queue);
    int (*await_writers)(int index, const void *first, const void *second);

    int (*copy)(int index, void *queue, void *to, rdp_space to_space, const void *from,
                rdp_space from_space, size_t bytes);

    /* Copies `rows` runs of `bytes` each, and writes nothing between them. With more than one row,
     * each stride is at least `bytes`. */
    int (*copy_rows)(int index, void *queue, void *to, rdp_space to_space, size_t to_stride,
                     const void *from, rdp_space from_space, size_t from_stride, size_t bytes,
                     size_t rows);

    /* out = sources[0] (op) (sources[1] (op) (... sources[n - 1])) on whole elements in device
     * memory, for 2 <= n <= RDP_MAX_SOURCES. out may equal the last source; in the value form it
     * may equal any. A pointer form starts from a copy of the last source. */
    int (*fold)(int index, void *queue, void *program, const rdp_kernel *kernel,
                const void *const *sources, int n, void *out, size_t count);

    /* Sharing between a node's processes; all NULL if the kind has none. export fails for memory
     * that cannot be shared. Importers close before the owner frees. */
    int (*export_memory)(int index, const void *pointer, rdp_export *name);
    int (*import_memory)(int index, const rdp_export *name, void **pointer);
    void (*close_import)(int index, const rdp_export *name, void *pointer);

    /* Whether MPI's messages take this kind's device pointers. NULL if they never do. */
    int (*mpi_takes_device_memory)(bool *takes);

    /* These go round MPI calls that start or complete a message in device memory, for which the MPI
     * needs the device to be current. They nest. NULL where mpi_takes_device_memory is. */
    int (*enter)(int index);
    void (*leave)(void);

    /* The handle that names another queue on each thread, or NULL. */
    void *per_thread_queue;

    /* copy and fold are complete on return, so queues and pinned memory gain nothing. */
    bool synchronous;
} rdp_backend;

extern const rdp_backend rdp_cuda_backend;
extern const rdp_backend rdp_mic_backend;

/* The table of an accelerator kind; an error for any other kind, or one left out of the build. */
int rdp_backend_of(const char *caller, redop_device kind, const rdp_backend **backend);

/* REDOP_ERR_NO_DEVICE unless the back end has a device with this index. */
int rdp_backend_check_index(const rdp_backend *backend, int index);

/* An op's tie to one device, from redop_set_device or redop_set_staging. */
typedef struct rdp_binding {
    const rdp_backend *backend;
    int index;
    void *program;
    bool combines; /* on the device; false if the op only stages through the host */
    void *queue;   /* the caller's, from redop_set_stream */
    pthread_t queue_thread;
} rdp_binding;

/* The program has said which queue its input comes from, and this thread can wait for that. */
static inline bool rdp_binding_has_queue(const rdp_binding *binding)
{
    return binding->queue && (binding->queue != binding->backend->per_thread_queue ||
                              pthread_equal(binding->queue_thread, pthread_self()));
}

/* Call before the first use of a program's buffer, host or device, to read it or to overwrite it.
 * Waits for the stream that the program named, or else for all that could be writing the buffer. */
int rdp_binding_await_input(const rdp_binding *binding, const void *buffer, size_t bytes);

#endif
