/* Moments: the pairwise update of Chan, Golub and LeVeque, with the mean kept in two doubles. */
#ifndef RDP_MOMENTS_KERNEL_H
#define RDP_MOMENTS_KERNEL_H

#include "kernel_text.h"

/* clang-format off */
RDP_KERNEL(moments,
    typedef struct { int64_t count; double mean, variance, min, max, mean_rest; } moments_elem;
    typedef void moments_state;
    RDP_ORDER_TEXT(moments, 64)

    static inline int moments_is_finite(double value)
    {
        return (moments_bits(value) & RDP_MAGNITUDE_64) < RDP_INFINITY_64;
    }

    /* mean + mean_rest = base + step, exactly. */
    static inline void moments_set_mean(moments_elem *to, double base, double step)
    {
        to->mean = base + step;
        double taken = to->mean - base;
        to->mean_rest = (base - (to->mean - taken)) + (step - taken);
    }

    static inline void moments_widen(moments_elem *to, double min, double max)
    {
        to->min = moments_real(moments_pick(moments_bits(to->min), moments_bits(min), 0));
        to->max = moments_real(moments_pick(moments_bits(to->max), moments_bits(max), -1));
    }

    static inline int moments_leads(const moments_elem *a, const moments_elem *b)
    {
        if (a->count != b->count)
            return a->count > b->count;
        if (moments_bits(a->mean) != moments_bits(b->mean))
            return moments_bits(a->mean) < moments_bits(b->mean);
        return moments_bits(a->mean_rest) < moments_bits(b->mean_rest);
    }

    static inline moments_elem moments_combine(moments_elem left, moments_elem right,
                                               const moments_state *s)
    {
        /* Stepping from the larger part is the more accurate way, and makes the bits commute. */
        int left_leads = moments_leads(&left, &right);
        moments_elem a = left_leads ? left : right, b = left_leads ? right : left;
        moments_elem both = {0, 0, 0, 0, 0, 0};
        if (b.count == 0)
            return a.count == 0 ? both : a;

        both.count = (int64_t)((uint64_t)a.count + (uint64_t)b.count);
        both.min = a.min;
        both.max = a.max;
        moments_widen(&both, b.min, b.max);
        double a_share = (double)a.count / (double)both.count;
        double b_share = (double)b.count / (double)both.count;
        double gap = (b.mean - a.mean) + (b.mean_rest - a.mean_rest);
        if (moments_is_finite(gap)) {
            moments_set_mean(&both, a.mean, b_share * gap + a.mean_rest);
            both.variance = (a_share * a.variance + b_share * b.variance) +
                            (a_share * gap) * (b_share * gap);
        } else {
            both.mean = a_share * a.mean + b_share * b.mean;
            both.variance = moments_real(moments_is_finite(both.mean) ? RDP_INFINITY_64
                                                                      : RDP_NAN_64);
        }
        return both;
    }
)
/* clang-format on */

#endif
