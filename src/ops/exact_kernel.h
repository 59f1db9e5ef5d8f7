/* The exact sum's accumulator: an integer count of 2^-1074, in two's complement. Every sum has one
 * form, so the merge is associative to the bit and leaves no carries pending. */
#ifndef RDP_EXACT_KERNEL_H
#define RDP_EXACT_KERNEL_H

#include <redop/kernel.h>

/* clang-format off */
REDOP_KERNEL_PTR(exact_sum,
    enum { exact_sum_limbs = 34 };
    enum {
        exact_sum_saw_nan = 1,
        exact_sum_saw_plus_infinity = 2,
        exact_sum_saw_minus_infinity = 4,
        exact_sum_saw_value = 8,
        exact_sum_saw_other_than_minus_zero = 16,
        exact_sum_overflowed = 32,
        exact_sum_refused = 64 /* a rank could not add its values */
    };
    typedef struct { uint64_t limbs[exact_sum_limbs], flags; } exact_sum_elem;
    typedef void exact_sum_state;

    static inline void exact_sum_combine(const exact_sum_elem *in, exact_sum_elem *inout,
                                         size_t size, const exact_sum_state *s)
    {
        uint64_t a = 0, b = 0, sum = 0, carry = 0;
        for (int i = 0; i < exact_sum_limbs; i++) {
            a = in->limbs[i];
            b = inout->limbs[i];
            sum = a + b + carry;
            carry = (uint64_t)(a + b < a) | ((uint64_t)(a + b == ~(uint64_t)0) & carry);
            inout->limbs[i] = sum;
        }
        inout->flags |= in->flags | (((a ^ sum) & (b ^ sum)) >> 63) * exact_sum_overflowed;
    }
)
/* clang-format on */

#endif
