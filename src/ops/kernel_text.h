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

/* A text as a string, likewise expanded. */
#define RDP_QUOTE(...) RDP_QUOTE_AS_IS(__VA_ARGS__)
#define RDP_QUOTE_AS_IS(...) #__VA_ARGS__

/* A shared function that some kernels do not call. */
#define RDP_HELPER static inline __attribute__((unused))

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
    RDP_HELPER RDP_REAL_##width name##_real(int##width##_t bits)                                   \
    {                                                                                              \
        RDP_REAL_##width value;                                                                    \
        memcpy(&value, &bits, sizeof value);                                                       \
        return value;                                                                              \
    }

/* Numbers are ordered by their bits, which puts -0 below +0, raises no exception on a NaN, and is
 * blind to flush-to-zero. Masks, all ones or all zeros, stand in for branches that random data
 * would mispredict and that would stop a loop from vectorising.
 *
 * NAME_pick gives the smaller of two numbers' bits, or by the mask the larger, or NaN if either is
 * one. They compare as integers do, in reverse if both are negative. */
#define RDP_ORDER_TEXT(name, width)                                                                \
    RDP_BITS_TEXT(name, width)                                                                     \
                                                                                                   \
    RDP_HELPER int##width##_t name##_nan_mask(int##width##_t bits)                                 \
    {                                                                                              \
        return (RDP_INFINITY_##width - (bits & RDP_MAGNITUDE_##width)) >> (width - 1);             \
    }                                                                                              \
                                                                                                   \
    RDP_HELPER int##width##_t name##_select(int##width##_t mask, int##width##_t a,                 \
                                            int##width##_t b)                                      \
    {                                                                                              \
        return (a & mask) | (b & ~mask);                                                           \
    }                                                                                              \
                                                                                                   \
    RDP_HELPER int##width##_t name##_pick(int##width##_t a, int##width##_t b,                      \
                                          int##width##_t largest)                                  \
    {                                                                                              \
        int##width##_t best = (-(int##width##_t)(a > b) ^ (a & b) ^ largest) < 0 ? b : a;          \
        int##width##_t below_infinity = (RDP_INFINITY_##width - (a & RDP_MAGNITUDE_##width)) |     \
                                        (RDP_INFINITY_##width - (b & RDP_MAGNITUDE_##width));      \
        return below_infinity < 0 ? RDP_NAN_##width : best;                                        \
    }

/* NAME_elem is a value with an index, and NAME_beats orders them all, down to a NaN's payload. */
#define RDP_INDEXED_TEXT(name, width)                                                              \
    typedef struct { RDP_REAL_##width value; int64_t index; } name##_elem;                         \
    typedef struct { int largest, ignore_nan; } name##_state;                                      \
    RDP_ORDER_TEXT(name, width)                                                                    \
                                                                                                   \
    static inline int##width##_t name##_place(int##width##_t bits, const name##_state *s)          \
    {                                                                                              \
        int##width##_t ascending = bits ^ (bits >> (width - 1) & RDP_MAGNITUDE_##width);           \
        return name##_select(name##_nan_mask(bits), RDP_MAGNITUDE_##width ^ (s->ignore_nan - 1),   \
                             ascending ^ -s->largest);                                             \
    }                                                                                              \
                                                                                                   \
    static inline int name##_beats(name##_elem a, name##_elem b, const name##_state *s)            \
    {                                                                                              \
        int a_empty = a.index == RDP_MAGNITUDE_64, b_empty = b.index == RDP_MAGNITUDE_64;          \
        int##width##_t x = name##_bits(a.value), y = name##_bits(b.value);                         \
        if (a_empty != b_empty)                                                                    \
            return b_empty;                                                                        \
        if (name##_place(x, s) != name##_place(y, s))                                              \
            return name##_place(x, s) < name##_place(y, s);                                        \
        return a.index != b.index ? a.index < b.index : x < y;                                     \
    }

/* clang-format on */

#endif
