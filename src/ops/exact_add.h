/* Adds up an array's terms with no rounding. A term is a value, or the product of two. */
#ifndef RDP_EXACT_ADD_H
#define RDP_EXACT_ADD_H

#include "ops/exact_total.h"

enum {
    LANES = 4,
    RUNS = 4,
    RUN_LENGTH = 256, /* a block of these overflows neither a digit's sum nor an empty bin */
    VALUE_BINS = 2 * (SPECIAL_EXPONENT + 1), /* by sign and exponent */
    PRODUCT_BINS = 1024                      /* by sign and groups of 8 exponents */
};

/* Runs of terms from the four quarters of the array: one core draws more from memory in several
 * streams than in one. length is a multiple of LANES. */
typedef struct rdp_exact_block {
    const double *x, *y; /* values have the same array in both */
    size_t stride, length;
} rdp_exact_block;

/* Fixed-point digits, which a block's terms are split into. */
typedef struct rdp_exact_grid {
    unsigned digits; /* 0 for no grid */
    unsigned scale;  /* the biased exponent of the first digit's pivot */
} rdp_exact_grid;

/* Integer sums of terms that have like exponents. */
typedef union rdp_exact_table {
    uint64_t values[VALUE_BINS];
    uint64_t products[PRODUCT_BINS][2]; /* the low word first */
} rdp_exact_table;

/* Returns false, with nothing added, if a term does not fit the grid. */
typedef bool rdp_exact_split_fn(rdp_exact_total *total, rdp_exact_block terms, rdp_exact_grid on);

/* A kind of term, and its three ways to be added. */
typedef struct rdp_exact_terms {
    size_t limbs, table_bytes;
    bool (*is_minus_zero)(const double *x, const double *y);
    void (*add_directly)(rdp_exact_total *total, const double *x, const double *y, size_t count);
    void (*add_to_table)(rdp_exact_total *total, rdp_exact_table *table, rdp_exact_block terms);
    void (*empty_table)(rdp_exact_total *total, const rdp_exact_table *table);
    /* These need the default floating-point environment. wide means that AVX2 may be used. */
    rdp_exact_grid (*grid_for)(rdp_exact_block terms);
    rdp_exact_split_fn *(*pick_split)(bool wide);
} rdp_exact_terms;

extern const rdp_exact_terms rdp_exact_values, rdp_exact_products;

/* Fills *total. Returns a redop code. */
int rdp_exact_add(const rdp_exact_terms *kind, const double *x, const double *y, size_t count,
                  rdp_exact_total *total);

#endif
