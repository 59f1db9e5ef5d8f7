/* Text that several kernels share. A GPU sees a kernel's text alone, so each gets its own copy,
 * under its own name. */
#ifndef RDP_KERNEL_TEXT_H
#define RDP_KERNEL_TEXT_H

#include <redop/kernel.h>
#include <string.h>

/* REDOP_KERNEL and its kin, with the macros in the text expanded before it becomes a string. */
#define RDP_KERNEL(name, ...) REDOP_KERNEL(name, __VA_ARGS__)
#define RDP_KERNEL_PTR(name, ...) REDOP_KERNEL_PTR(name, __VA_ARGS__)
#define RDP_KERNEL_RUN(name, ...) REDOP_KERNEL_RUN(name, __VA_ARGS__)

#define RDP_REAL_32 float
#define RDP_REAL_64 double
#define RDP_MAGNITUDE_32 0x7fffffff
#define RDP_MAGNITUDE_64 0x7fffffffffffffffLL
#define RDP_INFINITY_32 0x7f800000
#define RDP_INFINITY_64 0x7ff0000000000000LL
#define RDP_NAN_32 0x7fc00000
#define RDP_NAN_64 0x7ff8000000000000LL

/* clang-format off */

/* NAME_bits and NAME_real: a floating-point number of this width as an integer, and back. */
#define RDP_BITS_TEXT(name, width)                                                                 \
    static inline int##width##_t name##_bits(RDP_REAL_##width value)                               \
    {                                                                                              \
        int##width##_t bits;                                                                       \
        memcpy(&bits, &value, sizeof bits);                                                        \
        return bits;                                                                               \
    }                                                                                              \
                                                                                                   \
    static inline __attribute__((unused)) RDP_REAL_##width name##_real(int##width##_t bits)        \
    {                                                                                              \
        RDP_REAL_##width value;                                                                    \
        memcpy(&value, &bits, sizeof value);                                                       \
        return value;                                                                              \
    }

/* Orders numbers by their bits, which puts -0 below +0, raises no exception on a NaN, and is blind
 * to flush-to-zero. The lower NAME_place wins, and NAME_best gives the winner. largest and
 * ignore_nan are 0 or 1. */
#define RDP_ORDER_TEXT(name, width)                                                                \
    RDP_BITS_TEXT(name, width)                                                                     \
                                                                                                   \
    static inline int name##_is_nan(int##width##_t bits)                                           \
    {                                                                                              \
        return (bits & RDP_MAGNITUDE_##width) > RDP_INFINITY_##width;                              \
    }                                                                                              \
                                                                                                   \
    static inline int##width##_t name##_place(int##width##_t bits, int largest, int ignore_nan)    \
    {                                                                                              \
        int##width##_t of_nan = RDP_MAGNITUDE_##width ^ (ignore_nan - 1);                          \
        int##width##_t ascending = bits < 0 ? bits ^ RDP_MAGNITUDE_##width : bits;                 \
        return name##_is_nan(bits) ? of_nan : ascending ^ -largest;                                \
    }                                                                                              \
                                                                                                   \
    static inline __attribute__((unused)) RDP_REAL_##width name##_best(                            \
        RDP_REAL_##width a, RDP_REAL_##width b, int largest, int ignore_nan)                       \
    {                                                                                              \
        int##width##_t x = name##_bits(a), y = name##_bits(b);                                     \
        int##width##_t best =                                                                      \
            name##_place(x, largest, ignore_nan) < name##_place(y, largest, ignore_nan) ? x : y;   \
        return name##_real(name##_is_nan(best) ? RDP_NAN_##width : best);                          \
    }

/* NAME_elem is a value with an index, and NAME_beats orders them all, down to a NaN's payload. */
#define RDP_INDEXED_TEXT(name, width)                                                              \
    typedef struct { RDP_REAL_##width value; int64_t index; } name##_elem;                         \
    typedef struct { int largest, ignore_nan; } name##_state;                                      \
    RDP_ORDER_TEXT(name, width)                                                                    \
                                                                                                   \
    static inline int name##_beats(name##_elem a, name##_elem b, const name##_state *s)            \
    {                                                                                              \
        int a_empty = a.index == RDP_MAGNITUDE_64, b_empty = b.index == RDP_MAGNITUDE_64;          \
        int##width##_t x = name##_bits(a.value), y = name##_bits(b.value);                         \
        int##width##_t a_place = name##_place(x, s->largest, s->ignore_nan);                       \
        int##width##_t b_place = name##_place(y, s->largest, s->ignore_nan);                       \
        if (a_empty != b_empty)                                                                    \
            return b_empty;                                                                        \
        if (a_place != b_place)                                                                    \
            return a_place < b_place;                                                              \
        return a.index != b.index ? a.index < b.index : x < y;                                     \
    }

/* clang-format on */

#endif
