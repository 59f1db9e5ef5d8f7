/* Finds, on one rank, the faults that make an op right at 2 ranks and wrong at 384. */
#ifndef REDOP_CHECK_H
#define REDOP_CHECK_H

#include "../redop.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    REDOP_FAULT_SPLIT = 1,            /* the result changes when the buffer is split */
    REDOP_FAULT_WRITES_OUTSIDE = 2,   /* it writes before or after its buffers */
    REDOP_FAULT_WRITES_IN = 4,        /* it writes to `in` */
    REDOP_FAULT_NOT_COMMUTATIVE = 8,  /* it claims REDOP_COMMUTES falsely */
    REDOP_FAULT_NOT_ASSOCIATIVE = 16, /* the bracketing matters */
    REDOP_FAULT_DEVICE = 32,          /* its device disagrees with the CPU */
    REDOP_FAULT_UNSET_BYTES = 64, /* a merge leaves bytes unset, or is not as pure as it claims */
    REDOP_FAULT_NOT_SORTED = 128  /* a merge with keys gives them out of order */
};

/* What stands for an element of a merge op, among the samples and for a redop_close_fn. */
typedef struct redop_sample {
    const void *bytes;
    size_t size;
} redop_sample;

/* Nonzero if two elements are close enough to count as the same result. */
typedef int redop_close_fn(const void *a, const void *b, void *data);

/* How far results may move when operands are swapped or bracketed differently. With all zeros they
 * must have the same bits, apart from padding and a NaN's sign and payload. */
typedef struct redop_check_options {
    /* For each floating-point number in the datatype: the difference allowed, as a fraction of the
     * largest finite magnitude that it has in the operands and results. */
    double tolerance;
    redop_close_fn *close; /* if not NULL, it decides in place of tolerance */
    void *data;            /* for close */
} redop_check_options;

/* Runs op on copies of count sample elements in host memory, and leaves op as it was. Local; the op
 * and close run on this thread. options may be NULL. For a merge op, samples is an array of
 * redop_sample, and type is MPI_DATATYPE_NULL.
 *
 * Returns REDOP_ERR_UNSOUND if it finds faults, and redop_last_error() then has a line for each,
 * with the inputs that show it. With that code or success, *faults gets their REDOP_FAULT_* bits,
 * unless faults is NULL. If the op itself fails, that error is returned. */
REDOP_API REDOP_MUST_CHECK int redop_check(const redop_op *op, const void *samples, size_t count,
                                           MPI_Datatype type, const redop_check_options *options,
                                           unsigned *faults);

#ifdef __cplusplus
}
#endif

#endif
