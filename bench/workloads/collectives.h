/* What --collective chooses, and which elements each rank gives and gets. */
#ifndef BENCH_COLLECTIVES_H
#define BENCH_COLLECTIVES_H

#include <stddef.h>

typedef enum {
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER_BLOCK,
    REDUCE_LOCAL,
    REDUCE_SCATTER,
    SCAN,
    EXSCAN
} collective_kind;

typedef enum { BLOCKING, NONBLOCKING, PERSISTENT } call_form;

typedef struct {
    const char *name; /* redop's function, without its "redop_" */
    collective_kind kind;
    call_form form;
    int root;
} collective;

/* It starts with the blocking form of each kind, in order. The first row with no name ends it. */
extern const collective collectives[];
enum { MAX_COLLECTIVES = 16 };

typedef struct {
    size_t first, count;
} span;

/* Elements that a rank contributes, for a call's count. */
size_t input_count(const collective *call, size_t count);

/* The part of the combined inputs that a rank gets. */
span result_span(const collective *call, size_t count, int rank);

/* The ranks whose inputs make this rank's result. */
span contributors(const collective *call);

/* As in nccl-tests: the share of its input that the best algorithm moves through each link. */
double bus_factor(const collective *call);

#endif
