/* A kernel whose element ends in padding. */
#ifndef BEST_KERNEL_H
#define BEST_KERNEL_H

#include <redop/kernel.h>

REDOP_KERNEL(
    best,
    typedef struct {
        double value;
        int where;
    } best_elem;
    typedef void best_state;
    static inline best_elem best_combine(best_elem a, best_elem b, const best_state *s) {
        return b.value > a.value ? b : a;
    })

#endif
