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
            return name##_best(a, b, s->largest, s->ignore_nan);                                   \
        }                                                                                          \
    )

#define RDP_ARG_EXTREMUM_KERNEL(name, width)                                                       \
    RDP_KERNEL(name,                                                                               \
        RDP_INDEXED_TEXT(name, width)                                                              \
                                                                                                   \
        static inline name##_elem name##_combine(name##_elem a, name##_elem b,                     \
                                                 const name##_state *s)                            \
        {                                                                                          \
            return name##_beats(a, b, s) ? a : b;                                                  \
        }                                                                                          \
    )

RDP_EXTREMUM_KERNEL(extremum_float, 32)
RDP_EXTREMUM_KERNEL(extremum_double, 64)
RDP_ARG_EXTREMUM_KERNEL(arg_extremum_float, 32)
RDP_ARG_EXTREMUM_KERNEL(arg_extremum_double, 64)
/* clang-format on */

#endif
