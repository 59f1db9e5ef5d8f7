/* What a kernel's text may take from C's headers. NVRTC compiles C++ and has none of them; it does
 * have size_t, memcpy, memset and the functions of math.h. */
#define restrict __restrict__
#define _Bool bool
#define _Alignas alignas
#define _Alignof alignof
#define _Static_assert static_assert
#ifndef NULL
#define NULL nullptr
#endif
#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
#endif

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, intmax_t, intptr_t, ptrdiff_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t, uintmax_t, uintptr_t;

#define INT8_C(n) n
#define INT16_C(n) n
#define INT32_C(n) n
#define INT64_C(n) n##L
#define UINT8_C(n) n
#define UINT16_C(n) n
#define UINT32_C(n) n##U
#define UINT64_C(n) n##UL

#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807L
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615UL
#define SIZE_MAX UINT64_MAX
#define PTRDIFF_MAX INT64_MAX
#define PTRDIFF_MIN INT64_MIN

#define CHAR_BIT 8
#define CHAR_MAX ((char)-1 < 0 ? INT8_MAX : UINT8_MAX)
#define CHAR_MIN ((char)-1 < 0 ? INT8_MIN : 0)
#define SCHAR_MAX INT8_MAX
#define SCHAR_MIN INT8_MIN
#define UCHAR_MAX UINT8_MAX
#define SHRT_MAX INT16_MAX
#define SHRT_MIN INT16_MIN
#define USHRT_MAX UINT16_MAX
#define INT_MAX INT32_MAX
#define INT_MIN INT32_MIN
#define UINT_MAX UINT32_MAX
#define LONG_MAX INT64_MAX
#define LONG_MIN INT64_MIN
#define ULONG_MAX UINT64_MAX
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ULL

#define FLT_MANT_DIG 24
#define FLT_MAX_EXP 128
#define FLT_MIN_EXP (-125)
#define FLT_EPSILON 0x1p-23f
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_TRUE_MIN 0x1p-149f
#define DBL_MANT_DIG 53
#define DBL_MAX_EXP 1024
#define DBL_MIN_EXP (-1021)
#define DBL_EPSILON 0x1p-52
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_TRUE_MIN 0x1p-1074

#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)

namespace rdp_c
{

template <class T> static inline T rdp_widen(T value)
{
    return value;
}

static inline double rdp_widen(float value)
{
    return value;
}

#define RDP_IN_DOUBLE(name)                                                                        \
    template <class... T> static inline double name(double first, T... rest)                       \
    {                                                                                              \
        return ::name(first, rdp_widen(rest)...);                                                  \
    }

static inline int memcmp(const void *a, const void *b, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        if (int difference = ((const uint8_t *)a)[i] - ((const uint8_t *)b)[i])
            return difference;
    return 0;
}

static inline void *memmove(void *to, const void *from, size_t bytes)
{
    for (size_t n = 0; n < bytes; n++) {
        size_t i = to < from ? n : bytes - 1 - n;
        ((uint8_t *)to)[i] = ((const uint8_t *)from)[i];
    }
    return to;
}

} // namespace rdp_c
