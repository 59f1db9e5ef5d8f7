/* Merges accumulators, of sums and of dot products. */
#ifndef RDP_EXACT_KERNEL_H
#define RDP_EXACT_KERNEL_H

#include "exact_text.h"

/* clang-format off */
#define RDP_EXACT_KERNEL(name, limbs)                                                              \
    RDP_KERNEL_PTR(name,                                                                           \
        typedef struct { uint64_t words[(limbs) + 1]; } name##_elem;                               \
        typedef void name##_state;                                                                 \
                                                                                                   \
        static inline uint64_t name##_load(const uint64_t *words, size_t i) { return words[i]; }   \
        static inline void name##_store(uint64_t *words, size_t i, uint64_t w) { words[i] = w; }   \
        RDP_EXACT_MERGE_TEXT(name, uint64_t)                                                       \
                                                                                                   \
        static inline void name##_combine(const name##_elem *in, name##_elem *inout, size_t size,  \
                                          const name##_state *s)                                   \
        {                                                                                          \
            name##_merge(in->words, inout->words, limbs);                                          \
        }                                                                                          \
    )

RDP_EXACT_KERNEL(exact_sum, RDP_EXACT_SUM_LIMBS)
RDP_EXACT_KERNEL(exact_dot, RDP_EXACT_DOT_LIMBS)
/* clang-format on */

#endif
