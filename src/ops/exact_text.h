/* An accumulator is an integer in two's complement, lowest limb first, and then a word of flags.
 * Every sum has one form, so the merge is associative to the bit and leaves no carries pending. */
#ifndef RDP_EXACT_TEXT_H
#define RDP_EXACT_TEXT_H

#include "kernel_text.h"

/* Macros, so that they reach a kernel's text as numbers. */
#define RDP_EXACT_SUM_LIMBS 34 /* they count 2^-1074 */
#define RDP_EXACT_DOT_LIMBS 67 /* they count 2^-2148 */
#define RDP_EXACT_OVERFLOWED 32

enum {
    RDP_EXACT_SAW_NAN = 1,
    RDP_EXACT_SAW_PLUS_INFINITY = 2,
    RDP_EXACT_SAW_MINUS_INFINITY = 4,
    RDP_EXACT_SAW_TERM = 8,
    RDP_EXACT_SAW_OTHER_THAN_MINUS_ZERO = 16,
    RDP_EXACT_REFUSED = 64 /* a rank could not add its terms */
};

/* clang-format off */

/* NAME_merge adds one accumulator to another. Its words are of type `word`: NAME_load and
 * NAME_store take a pointer to that, and the index of a limb. */
#define RDP_EXACT_MERGE_TEXT(name, word)                                                           \
    static inline void name##_merge(const word *in, word *inout, size_t limbs)                     \
    {                                                                                              \
        uint64_t a = 0, b = 0, sum = 0, carry = 0;                                                 \
        for (size_t i = 0; i < limbs; i++) {                                                       \
            a = name##_load(in, i);                                                                \
            b = name##_load(inout, i);                                                             \
            sum = a + b + carry;                                                                   \
            carry = (uint64_t)(a + b < a) | ((uint64_t)(a + b == ~(uint64_t)0) & carry);           \
            name##_store(inout, i, sum);                                                           \
        }                                                                                          \
        uint64_t overflowed = (((a ^ sum) & (b ^ sum)) >> 63) * RDP_EXACT_OVERFLOWED;              \
        uint64_t flags = name##_load(in, limbs) | name##_load(inout, limbs);                       \
        name##_store(inout, limbs, flags | overflowed);                                            \
    }

/* clang-format on */

#endif
