/* Min, max, argmin and argmax, of floats and of doubles. */
#ifndef RDP_EXTREMUM_KERNEL_H
#define RDP_EXTREMUM_KERNEL_H

#include "kernel_text.h"

/* clang-format off */
#define RDP_EXTREMUM_KERNEL(name, width)                                                           \
    RDP_KERNEL(name,                                                                               \
        typedef RDP_REAL_##width name##_elem;                                                      \
        typedef struct { int largest, ignore_nan; } name##_state;                                  \
        RDP_ORDER_TEXT(name, width)                                                                \
                                                                                                   \
        static inline name##_elem name##_combine(name##_elem a, name##_elem b,                     \
                                                 const name##_state *s)                            \
        {                                                                                          \
            int##width##_t x = name##_bits(a), y = name##_bits(b), ignore = -s->ignore_nan;        \
            x = name##_select(name##_nan_mask(x) & ignore, y, x);                                  \
            y = name##_select(name##_nan_mask(y) & ignore, x, y);                                  \
            return name##_real(name##_pick(x, y, -s->largest));                                    \
        }                                                                                          \
    )

#define RDP_ARG_EXTREMUM_KERNEL(name, width)                                                       \
    RDP_KERNEL(name,                                                                               \
        RDP_INDEXED_TEXT(name, width)                                                              \
                                                                                                   \
        static inline name##_elem name##_combine(name##_elem a, name##_elem b,                     \
                                                 const name##_state *s)                            \
        {                                                                                          \
            int64_t wins = -name##_beats(a, b, s);                                                 \
            b.value = name##_real(name##_select((int##width##_t)wins, name##_bits(a.value),        \
                                                name##_bits(b.value)));                            \
            b.index = (a.index & wins) | (b.index & ~wins);                                        \
            return b;                                                                              \
        }                                                                                          \
    )

RDP_EXTREMUM_KERNEL(extremum_float, 32)
RDP_EXTREMUM_KERNEL(extremum_double, 64)
RDP_ARG_EXTREMUM_KERNEL(arg_extremum_float, 32)
RDP_ARG_EXTREMUM_KERNEL(arg_extremum_double, 64)
/* clang-format on */

#endif
