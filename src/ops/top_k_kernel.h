/* Top-k: merges two sorted lists, in place. */
#ifndef RDP_TOP_K_KERNEL_H
#define RDP_TOP_K_KERNEL_H

#include "kernel_text.h"

/* clang-format off */
RDP_KERNEL_PTR(top_k,
    RDP_INDEXED_TEXT(top_k, 64)

    static inline void top_k_combine(const top_k_elem *in, top_k_elem *inout, size_t size,
                                     const top_k_state *s)
    {
        /* Bisect for how many of in's entries make the list. */
        size_t k = size / sizeof *in, taken = 0;
        for (size_t limit = k; taken < limit;) {
            size_t middle = (taken + limit) / 2;
            if (top_k_beats(in[middle], inout[k - 1 - middle], s))
                taken = middle + 1;
            else
                limit = middle;
        }
        /* From the back, so that no entry is overwritten before it has moved. */
        for (size_t kept = k - taken; taken > 0;) {
            size_t to = kept + taken - 1;
            if (kept > 0 && top_k_beats(in[taken - 1], inout[kept - 1], s))
                inout[to] = inout[--kept];
            else
                inout[to] = in[--taken];
        }
    }
)
/* clang-format on */

#endif
