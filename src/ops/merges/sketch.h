/* A histogram of doubles whose bins keep a number's leading bits. Only integer arithmetic is used,
 * so a value's bin is the same on every machine and in every floating-point mode. */
#ifndef RDP_SKETCH_H
#define RDP_SKETCH_H

#include <redop/merges.h>
#include <stdbool.h>

/* A key is a double that is no NaN, as an integer of the same order. */
typedef struct rdp_sketch {
    redop_sparse_int64 *bins; /* ascending, from malloc; an index is the key of its bin's middle */
    size_t count;
    int64_t least, most; /* keys; INT64_MAX and -INT64_MAX if there are no values */
    bool has_nan;
} rdp_sketch;

/* The bits after the leading one that keep every value within this error of its bin's middle. */
int rdp_sketch_bits(double relative_error);

/* False if there is no memory. */
bool rdp_sketch_make(rdp_sketch *sketch, const double *values, size_t count, int bits);

double rdp_sketch_value(int64_t key);

#endif
