/* The 16-bit sums. A float has more than twice their precision, so rounding its sum again gives the
 * correctly rounded result. Masks stand in for branches, so that the loops vectorise. */
#ifndef RDP_HALF_KERNEL_H
#define RDP_HALF_KERNEL_H

#include "kernel_text.h"

/* clang-format off */
RDP_KERNEL(bfloat16_sum,
    typedef uint16_t bfloat16_sum_elem;
    typedef void bfloat16_sum_state;
    RDP_BITS_TEXT(bfloat16_sum, 32)

    static inline uint16_t bfloat16_sum_combine(uint16_t a, uint16_t b, const bfloat16_sum_state *s)
    {
        uint32_t sum = (uint32_t)bfloat16_sum_bits(bfloat16_sum_real((int32_t)((uint32_t)a << 16)) +
                                                   bfloat16_sum_real((int32_t)((uint32_t)b << 16)));
        int16_t upper = (int16_t)(sum >> 16);
        /* Nothing may carry out of a GPU's NaN, which has all bits but the sign set. */
        upper = upper < 0x7ffe ? upper : (int16_t)0x7ffe;
        int16_t past_half = (int16_t)(((int16_t)sum | (upper & 1)) ^ 0x8000);
        return (uint16_t)(upper + (past_half > 0));
    }
)

/* No float here is subnormal, so flush-to-zero changes nothing. */
RDP_KERNEL(float16_sum,
    typedef uint16_t float16_sum_elem;
    typedef void float16_sum_state;
    RDP_BITS_TEXT(float16_sum, 32)

    enum {
        float16_sum_rebias = (127 - 15) << 23,
        float16_sum_binade = 1 << 23,
        float16_sum_least_normal = float16_sum_rebias + float16_sum_binade
    };

    static inline float float16_sum_widen(int32_t half)
    {
        int32_t magnitude = half & 0x7fff;
        int32_t subnormal = -(magnitude < 0x0400), special = -(magnitude >= 0x7c00);
        int32_t bits = (magnitude << 13) + float16_sum_rebias + (special & float16_sum_rebias) +
                       (subnormal & float16_sum_binade);
        float value = float16_sum_real(bits) - float16_sum_real(subnormal & float16_sum_least_normal);
        return float16_sum_real((float16_sum_bits(value) & RDP_MAGNITUDE_32) |
                                (int32_t)((uint32_t)(half & 0x8000) << 16));
    }

    static inline uint16_t float16_sum_combine(uint16_t a, uint16_t b, const float16_sum_state *s)
    {
        int32_t sum = float16_sum_bits(float16_sum_widen(a) + float16_sum_widen(b));
        int32_t magnitude = sum & RDP_MAGNITUDE_32;
        /* A subnormal sum is exact. Lifted into the first binade, its fraction is the answer. */
        int32_t subnormal = -(magnitude < float16_sum_least_normal);
        float lifted =
            float16_sum_real(magnitude) + float16_sum_real(subnormal & float16_sum_least_normal);
        int32_t bits = float16_sum_bits(lifted) - float16_sum_rebias - (subnormal & float16_sum_binade);
        int32_t half = (bits + 0xfff + (bits >> 13 & 1)) >> 13;
        half = half < 0x7c00 ? half : 0x7c00;
        half |= -(magnitude > RDP_INFINITY_32) & 0x0200;
        return (uint16_t)(half | (int32_t)((uint32_t)sum >> 16 & 0x8000));
    }
)
/* clang-format on */

#endif
