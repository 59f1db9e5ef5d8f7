/* redop: MPI reductions that carry their own data, run as vector or device kernels, and finish
 * sooner than the MPI's built-in ones.
 *
 * Errors. Every int result is REDOP_SUCCESS or a REDOP_ERR_* code, and redop_last_error() names the
 * cause. Output arguments are written only on success.
 *
 * Threads. Any function may be called from any thread that the MPI's thread level lets call MPI.
 * Several threads may reduce with one op at once. The redop_set_* functions change an op, so no
 * reduction that uses it may be running or pending. */
#ifndef REDOP_H
#define REDOP_H

#include <mpi.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define REDOP_VERSION_MAJOR 0
#define REDOP_VERSION_MINOR 2
#define REDOP_VERSION_PATCH 0

#define REDOP_API __attribute__((visibility("default")))
#define REDOP_MUST_CHECK __attribute__((warn_unused_result))

/* ---- Errors ---- */

enum {
    REDOP_SUCCESS = 0,
    REDOP_ERR_ARG = 1,        /* a NULL, negative or unknown argument */
    REDOP_ERR_STATE = 2,      /* MPI is not running, or a request is active */
    REDOP_ERR_NO_MEMORY = 3,  /* host or device memory ran out */
    REDOP_ERR_SETTING = 4,    /* a REDOP_* environment variable has a bad value */
    REDOP_ERR_LIMIT = 5,      /* a stated limit was passed */
    REDOP_ERR_TYPE = 6,       /* the op does not take this datatype */
    REDOP_ERR_OP = 7,         /* the op failed, on this rank or on another */
    REDOP_ERR_MPI = 8,        /* an MPI call failed */
    REDOP_ERR_MISMATCH = 9,   /* the ranks of a collective disagree */
    REDOP_ERR_ABI = 10,       /* built for another MPI, or against a newer redop */
    REDOP_ERR_NO_DEVICE = 11, /* no such device, or the op cannot run there */
    REDOP_ERR_DEVICE = 12,    /* a device call failed */
    REDOP_ERR_COMPILE = 13,   /* a kernel's text did not compile for a device */
    REDOP_ERR_UNSOUND = 14    /* redop_check found a fault in an op */
};

/* A fixed description of a code. Never NULL. */
REDOP_API const char *redop_strerror(int code);

/* This thread's last failure: what was wrong, and what to do. Empty if there was none. The text is
 * the library's, and changes with this thread's next failure. */
REDOP_API const char *redop_last_error(void);

/* Sets this thread's last failure, formatted as by printf, and returns code. An op's function says
 * why it failed with `return redop_fail(REDOP_ERR_OP, ...)`. redop_last_error() may be among the
 * arguments. */
REDOP_API int redop_fail(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Called when an op fails under a plain MPI call, which has no way to return a code. It runs on the
 * thread that ran the op, possibly on several at once, and must not communicate. If it returns
 * REDOP_CONTINUE, the reduction goes on and its result is spoiled. Otherwise, or with no handler,
 * redop prints the message and calls MPI_Abort. */
typedef int redop_error_fn(int code, const char *message, void *data);
enum { REDOP_ABORT = 0, REDOP_CONTINUE = 1 };

/* Sets the process's handler; NULL removes it. data stays the caller's. Legal before MPI_Init. */
REDOP_API int redop_set_error_handler(redop_error_fn *handler, void *data);

/* ---- About this library: legal before MPI_Init, and the strings are constants ---- */

/* "MAJOR.MINOR.PATCH" of the library that is loaded. */
REDOP_API const char *redop_version(void);

/* The instruction set that a kernel op created now would use: "baseline", "avx2" or "avx512". */
REDOP_API int redop_get_isa(const char **name);

/* The trampoline that an op created now would get: "libffi" or "static". */
REDOP_API int redop_get_trampoline(const char **name);

/* ---- Sessions ----
 *
 * redop runs while MPI does: from MPI_Init or the first MPI_Session_init, until the last of
 * MPI_Finalize and the sessions' MPI_Session_finalize. What this header says of MPI_Finalize holds
 * for that last call. If MPI starts again so does redop, and earlier ops and requests can only be
 * freed.
 *
 * redop sees the sessions of a program that is linked with libredop before the MPI. Code that
 * cannot count on that, such as a library or a plugin, attaches its session after MPI_Session_init
 * and detaches it before MPI_Session_finalize. Both are local, and do nothing a second time. */
#ifdef MPI_SESSION_NULL
REDOP_API int redop_attach_session(MPI_Session session);
REDOP_API int redop_detach_session(MPI_Session session);
#endif

/* ---- Ops ---- */

typedef struct redop_op redop_op;

/* inout[i] = in[i] (op) inout[i]. `in` comes from the lower ranks, as in MPI. Returns 0, or nonzero
 * for failure. It is called with any run of whole elements, from any thread that drives MPI's
 * progress, and possibly from several at once. It may assign whole structs, padding included. */
typedef int redop_fn(const void *in, void *inout, size_t count, MPI_Datatype type, void *data);

/* The operands may be swapped. Without this flag they are combined in rank order. */
#define REDOP_COMMUTES 1u

/* Makes an op from fn and data. flags is 0 or REDOP_COMMUTES. On success the op owns data; after a
 * failure data is still the caller's. Shared libraries that hold fn and free_data stay loaded while
 * they can be called.
 *
 * free_data may be NULL. It runs exactly once, and never while MPI can still call fn:
 * - inside redop_free, on Open MPI and on MPICH and its derivatives, if nothing is pending and no
 *   other thread is creating ops;
 * - otherwise in a later redop_create or redop_free, on that call's thread;
 * - at the latest in MPI_Finalize, after the program's MPI_COMM_SELF callbacks, also for an op that
 *   was never freed. By then it may call redop_free, but not MPI. */
REDOP_API int redop_create(redop_fn *fn, void *data, void (*free_data)(void *), unsigned flags,
                           redop_op **op);

/* Makes an op for redop's collectives from a built-in MPI_Op or one from MPI_Op_create. mpi_op
 * stays the caller's, and must outlive the op's last use. */
REDOP_API int redop_wrap(MPI_Op mpi_op, redop_op **op);

/* A real MPI_Op for any MPI reduction, owned by op. MPI_OP_NULL if op is NULL. */
REDOP_API MPI_Op redop_mpi_op(const redop_op *op);

/* The datatype of one element, owned by op. MPI_DATATYPE_NULL if op is NULL or has none. */
REDOP_API MPI_Datatype redop_mpi_type(const redop_op *op);

/* Makes redop_mpi_type give a copy of type, such as a struct type that leaves out padding. type
 * stays the caller's. A kernel op must take it. The handle that redop_mpi_type gave before ends. */
REDOP_API int redop_set_mpi_type(redop_op *op, MPI_Datatype type);

/* Ends the caller's use of *op and sets it to NULL; a NULL *op is a no-op. Legal while nonblocking
 * or persistent reductions use the op, and after MPI_Finalize. On Open MPI, a persistent request
 * must be freed first if Fortran made it, or if the program is not linked with libredop. */
REDOP_API int redop_free(redop_op **op);

/* ---- Merge ops: for values whose size differs from rank to rank, and from their result's ---- */

typedef struct redop_output redop_output;

/* Writes left (op) right to out, which starts empty. `left` comes from the lower ranks. Either may
 * be empty; they are never NULL, are aligned as malloc's memory is, and last until it returns. It
 * runs on the thread that called the collective, and must not communicate. Returns 0, or nonzero
 * for failure. */
typedef int redop_merge_fn(const void *left, size_t left_size, const void *right, size_t right_size,
                           redop_output *out, void *data);

/* Makes the output `bytes` long, and keeps what fits of its contents. baseptr is the address of a
 * pointer, which gets the output's start: aligned as malloc's, and valid until the next call.
 * Shrinking never fails or moves it, and growing in small steps takes linear time. */
REDOP_API int redop_output_resize(redop_output *out, size_t bytes, void *baseptr);

/* For a merge op: the same operands give the same bytes on every rank, padding included. Ranks may
 * then merge side by side, which saves redop_allreducev a broadcast. */
#define REDOP_PURE 2u

/* Makes an op for redop_reducev and redop_allreducev, which no other reduction takes. flags may
 * have REDOP_COMMUTES and REDOP_PURE. data and free_data are as in redop_create. */
REDOP_API int redop_create_merge(redop_merge_fn *fn, void *data, void (*free_data)(void *),
                                 unsigned flags, redop_op **op);

typedef enum redop_key { REDOP_KEY_INT64 = 1, REDOP_KEY_UINT64 = 2 } redop_key;

/* Declares that a merge op's values are arrays of entries of entry_size bytes, a multiple of 8,
 * whose first members are keys in strictly ascending order; and that the result for a key depends
 * only on that key's entries. Long values are then cut into ranges of keys, which all ranks merge
 * at once, and operands are aligned only as an array of such entries is. An input that is not such
 * an array gives REDOP_ERR_ARG on the ranks that would get a result. */
REDOP_API int redop_set_keys(redop_op *op, redop_key key, size_t entry_size);

/* ---- Kernel ops: redop/kernel.h has the macros that make a redop_kernel ---- */

typedef struct redop_kernel redop_kernel;

#define REDOP_MAX_STATE_SIZE 3072
#define REDOP_MAX_ELEMENT_SIZE (1 << 30)
#define REDOP_MAX_THREADS 1024

/* Makes an op that combines on the CPU. It copies *state, which is NULL for a kernel whose state
 * type is void. An element is one NAME_elem. */
REDOP_API int redop_create_kernel(const redop_kernel *kernel, const void *state, unsigned flags,
                                  redop_op **op);

/* The same for a kernel in a pointer form, with elements of element_size bytes: a multiple of
 * NAME_elem's alignment, and no less than its size. */
REDOP_API int redop_create_kernel_sized(const redop_kernel *kernel, size_t element_size,
                                        const void *state, unsigned flags, redop_op **op);

/* Copies new state into a kernel op, on whichever device it is. */
REDOP_API int redop_set_state(redop_op *op, const void *state);

/* Lets a kernel op spread its combines on the CPU over this many threads, the caller's among
 * them. The default is 1. The bits stay the same, and the extra threads never call MPI. */
REDOP_API int redop_set_threads(redop_op *op, int threads);

/* ---- Devices ---- */

typedef enum redop_device {
    REDOP_DEVICE_CPU = 0,
    REDOP_DEVICE_CUDA = 1,
    REDOP_DEVICE_MIC = 2
} redop_device;

/* Says where a kernel op combines. On the CPU it takes host memory only. On CUDA it takes host and
 * device pointers, and tells them apart itself. On MIC it takes host memory and registered device
 * memory. A kernel too large for CUDA, or a combine that finds the device's memory full, is staged
 * through the host. After a failure the op stays where it was. */
REDOP_API int redop_set_device(redop_op *op, redop_device kind, int index);

/* Lets an op that combines on the host take this device's memory too, by copying it to the host and
 * back. REDOP_DEVICE_CPU turns that off. */
REDOP_API int redop_set_staging(redop_op *op, redop_device kind, int index);

/* Orders the op's work after what is queued on this CUstream or cudaStream_t, which stays the
 * caller's. With NULL, the default, the op waits for every stream. Results are complete when a
 * reduction returns. */
REDOP_API int redop_set_stream(redop_op *op, void *stream);

/* How many devices of a kind there are. With none it returns REDOP_ERR_NO_DEVICE, and
 * redop_last_error() says why. Legal before MPI_Init, as is redop_device_name. */
REDOP_API int redop_device_count(redop_device kind, int *count);

/* Writes a device's name, cut to fit size bytes. */
REDOP_API int redop_device_name(redop_device kind, int index, char *name, size_t size);

/* Collective. Deals each node's devices out to its ranks in turn, and gives this rank's index. */
REDOP_API int redop_pick_device(redop_device kind, MPI_Comm comm, int *index);

/* Declares that these bytes are memory of a MIC device, from omp_target_alloc. They stay the
 * caller's; unregister them before they are freed. */
REDOP_API int redop_register_memory(void *base, size_t bytes, redop_device kind, int index);
REDOP_API int redop_unregister_memory(void *base);

/* Compiles a kernel for a CUDA architecture such as "sm_90", to show that it would run there. It
 * needs NVRTC, but neither a GPU nor MPI_Init. On REDOP_ERR_COMPILE, redop_last_error() has the
 * compiler's log. Unless ptx is NULL, *ptx gets the PTX text, which the caller frees with free. */
REDOP_API int redop_cuda_compile(const redop_kernel *kernel, const char *architecture, char **ptx);

/* ---- Collectives ----
 *
 * They mean what their MPI namesakes mean, MPI_IN_PLACE included, and return codes. Only a failure
 * inside the MPI itself goes to the communicator's error handler too. If the op fails, every rank
 * still finishes, and each one whose result is spoiled gets an error. So it is with ranks that
 * disagree on the collective, count, datatype or root: that is REDOP_ERR_MISMATCH. A call with bad
 * arguments is refused before any communication, and may be made again at once with good ones. */

REDOP_API REDOP_MUST_CHECK int redop_reduce(const void *send, void *recv, MPI_Count count,
                                            MPI_Datatype type, redop_op *op, int root,
                                            MPI_Comm comm);
REDOP_API REDOP_MUST_CHECK int redop_allreduce(const void *send, void *recv, MPI_Count count,
                                               MPI_Datatype type, redop_op *op, MPI_Comm comm);
REDOP_API REDOP_MUST_CHECK int redop_reduce_scatter_block(const void *send, void *recv,
                                                          MPI_Count count, MPI_Datatype type,
                                                          redop_op *op, MPI_Comm comm);
/* counts has the length of each rank's result, and is the same on all of them. */
REDOP_API REDOP_MUST_CHECK int redop_reduce_scatter(const void *send, void *recv,
                                                    const MPI_Count counts[], MPI_Datatype type,
                                                    redop_op *op, MPI_Comm comm);
REDOP_API REDOP_MUST_CHECK int redop_scan(const void *send, void *recv, MPI_Count count,
                                          MPI_Datatype type, redop_op *op, MPI_Comm comm);
/* The first rank's recv is never written. */
REDOP_API REDOP_MUST_CHECK int redop_exscan(const void *send, void *recv, MPI_Count count,
                                            MPI_Datatype type, redop_op *op, MPI_Comm comm);
REDOP_API REDOP_MUST_CHECK int redop_reduce_local(const void *in, void *inout, MPI_Count count,
                                                  MPI_Datatype type, redop_op *op);

/* For merge ops, on host memory and intracommunicators. Sizes are bytes, and may differ on every
 * rank. The caller frees *result with free; it is not NULL, even if it is empty. Every rank of an
 * allreducev gets the same bytes. Away from a reducev's root they are set to NULL and 0, and result
 * and result_size may be NULL. If a merge fails or memory runs out, every rank still finishes. */
REDOP_API REDOP_MUST_CHECK int redop_reducev(const void *send, size_t size, void **result,
                                             size_t *result_size, redop_op *op, int root,
                                             MPI_Comm comm);
REDOP_API REDOP_MUST_CHECK int redop_allreducev(const void *send, size_t size, void **result,
                                                size_t *result_size, redop_op *op, MPI_Comm comm);

/* Memory that the node's ranks read in place, on any communicator: non-NULL and 64-byte aligned.
 * Local and thread-safe: comm is only checked, and may be any but MPI_COMM_NULL. baseptr is the
 * address of a pointer, as in MPI_Alloc_mem. Where memory cannot be shared, it is ordinary memory.
 * A forked child gets a copy of its own, as with malloc. */
REDOP_API REDOP_MUST_CHECK int redop_alloc(size_t bytes, MPI_Comm comm, void *baseptr);

/* Local and thread-safe. Legal after MPI_Finalize, and in a forked child. NULL is a no-op. */
REDOP_API int redop_dealloc(void *base);

/* ---- Requests ----
 *
 * A request holds its op, datatype and communicator, so the caller may free those first. Its
 * buffers are redop's from a start until the request is complete. A start never waits for another
 * rank, and a rank that has started holds nobody up while it is in any call of MPI's that waits.
 * The op may run in such a call, on that call's thread. One thread at a time may use a request, and
 * all are to be complete before MPI_Finalize. */

typedef struct redop_request redop_request;

/* Ranks start these in one order, as they do all collectives, and may finish them in any. */
REDOP_API REDOP_MUST_CHECK int redop_ireduce(const void *send, void *recv, MPI_Count count,
                                             MPI_Datatype type, redop_op *op, int root,
                                             MPI_Comm comm, redop_request **request);
REDOP_API REDOP_MUST_CHECK int redop_iallreduce(const void *send, void *recv, MPI_Count count,
                                                MPI_Datatype type, redop_op *op, MPI_Comm comm,
                                                redop_request **request);

/* Collective, and they wait for the other ranks. They make a persistent request that is not active.
 * Ranks may start persistent requests in different orders. */
REDOP_API REDOP_MUST_CHECK int redop_reduce_init(const void *send, void *recv, MPI_Count count,
                                                 MPI_Datatype type, redop_op *op, int root,
                                                 MPI_Comm comm, redop_request **request);
REDOP_API REDOP_MUST_CHECK int redop_allreduce_init(const void *send, void *recv, MPI_Count count,
                                                    MPI_Datatype type, redop_op *op, MPI_Comm comm,
                                                    redop_request **request);

/* Starts a persistent request that is not active. */
REDOP_API REDOP_MUST_CHECK int redop_start(redop_request *request);

/* Completes a request, and returns what the blocking call would have. Whatever that is, it frees a
 * nonblocking request and sets it to NULL, and leaves a persistent one ready for another start. A
 * NULL *request, or one that is not active, is complete. */
REDOP_API REDOP_MUST_CHECK int redop_wait(redop_request **request);

/* The same if that needs no wait, and then *done is 1, also after a failure. Otherwise it is 0. */
REDOP_API REDOP_MUST_CHECK int redop_test(redop_request **request, int *done);

/* redop_wait on every one. It returns the failure of the first in the array that has one. */
REDOP_API REDOP_MUST_CHECK int redop_waitall(int count, redop_request *requests[]);

/* Local. Frees a persistent request that is not active, and sets it to NULL. A NULL *request is a
 * no-op. Legal after MPI_Finalize. */
REDOP_API int redop_request_free(redop_request **request);

#ifdef __cplusplus
}
#endif

#include "redop/detail/mpi_abi.h"

#endif
