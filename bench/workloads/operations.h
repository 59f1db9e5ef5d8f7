/* What --op and --type choose: an element, its inputs, and the ways to combine it. */
#ifndef BENCH_OPERATIONS_H
#define BENCH_OPERATIONS_H

#include "support/library.h"

#include <stdint.h>

enum { MAX_FIELDS = 3 };

typedef struct operation {
    const char *op, *type;
    const char *name; /* in functions.c and kernels.c */
    size_t size;
    size_t padding; /* at an element's end */
    MPI_Datatype basic;
    int basics; /* in an element, if more than one */
    /* One element of a rank's input. Any bracketing of the ranks' elements gives the same bits. */
    void (*generate)(void *element, uint64_t random, int rank);
    MPI_Op builtin;
    const char *builtin_name;          /* NULL if MPI has no such op */
    const char *field_ops[MAX_FIELDS]; /* the built-in ops that a record replaces */
    bool ordered;                      /* does not commute */
    const void *state;
    int (*create_ready_made)(const library *redop, redop_op **op);
    int binades; /* of an exact sum's or dot's values; 0 for an elementwise op */
    bool dot;    /* an element is a pair: the input is all of x, then all of y */
    bool sorted; /* an input is entries in order of their keys, and the result has its own size */
} operation;

/* Otherwise it is an allreduce, with variants and inputs of its own. */
static inline bool is_elementwise(const operation *op)
{
    return !op->binades && !op->sorted;
}

/* type may be NULL, for the op's first. */
const operation *find_operation(const char *op, const char *type);

void print_operations(void);

#endif
