/* Not for direct use. What REDOP_KERNEL compiles into a program, and so part of the ABI: fields are
 * only ever added at the end, and `size` says which of them a program has. */
#ifndef REDOP_DETAIL_DESCRIPTOR_H
#define REDOP_DETAIL_DESCRIPTOR_H

#include <stddef.h>

#define REDOP_KERNEL_ABI_ 1

enum { REDOP_FORM_VALUE_, REDOP_FORM_POINTER_, REDOP_FORM_RUN_ };
enum { REDOP_ISA_BASELINE_, REDOP_ISA_AVX2_, REDOP_ISA_AVX512_, REDOP_ISA_SLOTS_ = 6 };
enum {
    REDOP_SCALAR_NONE_,
    REDOP_SCALAR_SIGNED_,
    REDOP_SCALAR_UNSIGNED_,
    REDOP_SCALAR_CHAR_,
    REDOP_SCALAR_BOOL_,
    REDOP_SCALAR_REAL_,
    REDOP_SCALAR_COMPLEX_
};

/* out[i] = left[i] (op) right[i], for count aligned elements of size bytes. In the value form out
 * may equal left or right. In the pointer forms out equals right and differs from left. Returns 0,
 * or nonzero for failure. */
typedef int redop_loop_(const void *left, const void *right, void *out, size_t count, size_t size,
                        const void *state);

struct redop_kernel {
    unsigned abi;
    unsigned size;
    const char *name;
    const char *text; /* NULL if the kernel runs on the CPU only */
    int form;
    int scalar;
    size_t element_size;
    size_t element_alignment;
    size_t state_size;
    redop_loop_ *loops[REDOP_ISA_SLOTS_];  /* NULL where the compiler made none */
    const struct redop_offload_ *offload;  /* NULL unless the compiler offloads */
    void (*free_state)(const void *state); /* for state that owns something; runs as free_data */
    int math_in_double;                    /* in the text, sqrt and its kin widen a float */
};

/* clang-format off */
#define REDOP_SCALARS_(X)                                                                          \
    X(signed char, SIGNED) X(short, SIGNED) X(int, SIGNED) X(long, SIGNED) X(long long, SIGNED)    \
    X(unsigned char, UNSIGNED) X(unsigned short, UNSIGNED) X(unsigned, UNSIGNED)                   \
    X(unsigned long, UNSIGNED) X(unsigned long long, UNSIGNED)                                     \
    X(char, CHAR) X(float, REAL) X(double, REAL) X(long double, REAL)

#ifdef __cplusplus

extern "C++" {
template <class T> struct redop_scalar_of_ { static constexpr int value = REDOP_SCALAR_NONE_; };
#define REDOP_SCALAR_CASE_(type, kind)                                                             \
    template <> struct redop_scalar_of_<type> {                                                    \
        static constexpr int value = REDOP_SCALAR_##kind##_;                                       \
    };
REDOP_SCALARS_(REDOP_SCALAR_CASE_)
REDOP_SCALAR_CASE_(bool, BOOL)

template <class T> struct redop_state_size_ { static constexpr size_t value = sizeof(T); };
template <> struct redop_state_size_<void> { static constexpr size_t value = 0; };
}

#define REDOP_SCALAR_OF_(type) redop_scalar_of_<type>::value
#define REDOP_STATE_SIZE_(type) redop_state_size_<type>::value
#define REDOP_ALIGN_OF_(type) alignof(type)
#define REDOP_CAST_(type, pointer) static_cast<type>(pointer)
#define REDOP_NULL_ nullptr
#define REDOP_MATH_IN_DOUBLE_ 0

#else

#define REDOP_SCALAR_CASE_(type, kind) type *: REDOP_SCALAR_##kind##_,
#define REDOP_SCALAR_OF_(type)                                                                     \
    _Generic((type *)0, REDOP_SCALARS_(REDOP_SCALAR_CASE_) REDOP_SCALAR_CASE_(_Bool, BOOL)         \
             REDOP_SCALAR_CASE_(float _Complex, COMPLEX)                                           \
             REDOP_SCALAR_CASE_(double _Complex, COMPLEX) default: REDOP_SCALAR_NONE_)
#define REDOP_STATE_SIZE_(type)                                                                    \
    (_Generic((type *)0, void *: 0, default: 1) *                                                  \
     sizeof(*_Generic((type *)0, void *: (char *)0, default: (type *)0)))
#define REDOP_ALIGN_OF_(type) _Alignof(type)
#define REDOP_CAST_(type, pointer) ((type)(pointer))
#define REDOP_NULL_ NULL

/* So it is in C, unless <tgmath.h> has made them macros. */
#define REDOP_QUOTE_(...) #__VA_ARGS__
#define REDOP_QUOTE_EXPANDED_(...) REDOP_QUOTE_(__VA_ARGS__)
#define REDOP_MATH_IN_DOUBLE_ (sizeof REDOP_QUOTE_EXPANDED_(sqrt(0)) == sizeof "sqrt(0)")

#endif
/* clang-format on */

#endif
