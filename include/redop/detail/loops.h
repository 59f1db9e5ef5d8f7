/* Not for direct use. The CPU loops of a kernel, one for each instruction set, and the compiler
 * settings that vectorise them in a plain -O2 build. */
#ifndef REDOP_DETAIL_LOOPS_H
#define REDOP_DETAIL_LOOPS_H

#include "descriptor.h"

/* clang-format off */
#if defined(__CUDACC__) || defined(__NVCOMPILER) || !defined(__GNUC__)
/* These front ends do not take the host compiler's pragmas. */
#define REDOP_OPTIONS_BEGIN_
#define REDOP_OPTIONS_END_
#define REDOP_INDEPENDENT_
#define REDOP_AVX512_ __attribute__((target("avx512f")))

#elif defined(__clang__)
#if defined(__x86_64__) || __clang_major__ >= 16
#define REDOP_FP_BEGIN_ _Pragma("float_control(precise, on, push)") _Pragma("clang fp contract(off)")
#define REDOP_FP_END_ _Pragma("float_control(pop)")
#else
#define REDOP_FP_BEGIN_ _Pragma("STDC FP_CONTRACT OFF")
#define REDOP_FP_END_ _Pragma("STDC FP_CONTRACT DEFAULT")
#endif
#define REDOP_OPTIONS_BEGIN_ REDOP_FP_BEGIN_
#define REDOP_OPTIONS_END_ REDOP_FP_END_
/* clang's pragma for independent iterations warns if a loop stays scalar, and under -g no pragma
 * silences that. So it gets a loop for each way that out may equal an operand, and checks the rest
 * at run time. */
#define REDOP_INDEPENDENT_
#define REDOP_SPLIT_BY_ALIAS_ 1
#define REDOP_AVX512_ __attribute__((target("avx512f"), min_vector_width(512)))

#else
/* Only flags that change no predefined macro belong here: after one that does, such as O3 or
 * no-fast-math, gcc drops the rest of the macro that it is expanding. no-tree-sink keeps arithmetic
 * out of a ?: that uses it, where it might trap and so would not be vectorised. A short loop that
 * straddles two cache lines can take twice as long. */
#define REDOP_OPTIONS_BEGIN_                                                                       \
    _Pragma("GCC push_options")                                                                    \
    _Pragma("GCC optimize(\"tree-vectorize,vect-cost-model=dynamic,no-tree-sink\")")               \
    _Pragma("GCC optimize(\"fp-contract=off,align-loops=64\")")
#define REDOP_OPTIONS_END_ _Pragma("GCC pop_options")
#define REDOP_INDEPENDENT_ _Pragma("GCC ivdep")
#define REDOP_AVX512_ __attribute__((target("avx512f,prefer-vector-width=512")))
#endif

#ifndef REDOP_SPLIT_BY_ALIAS_
#define REDOP_SPLIT_BY_ALIAS_ 0
#endif

#define REDOP_AVX2_ __attribute__((target("avx2")))

#define REDOP_SCOPE_BEGIN_                                                                         \
    _Pragma("GCC diagnostic push")                                                                 \
    _Pragma("GCC diagnostic ignored \"-Wunused-parameter\"")                                       \
    _Pragma("GCC diagnostic ignored \"-Woverlength-strings\"")                                     \
    REDOP_OPTIONS_BEGIN_
#define REDOP_SCOPE_END_ REDOP_OPTIONS_END_ _Pragma("GCC diagnostic pop")

/* Element i of a run whose elements are size bytes apart. */
#define REDOP_AT_(type, base, i, size)                                                             \
    REDOP_CAST_(type *, REDOP_CAST_(void *, REDOP_CAST_(char *, base) + (i) * (size)))
#define REDOP_CONST_AT_(type, base, i, size)                                                       \
    REDOP_CAST_(const type *,                                                                      \
                REDOP_CAST_(const void *, REDOP_CAST_(const char *, base) + (i) * (size)))

#define REDOP_EACH_(name, a, b)                                                                    \
    REDOP_INDEPENDENT_                                                                             \
    for (size_t redop_i = 0; redop_i < redop_count; redop_i++)                                     \
        redop_c[redop_i] = name##_combine(a[redop_i], b[redop_i], redop_s);

#define REDOP_BODY_VALUE_(name)                                                                    \
    const name##_elem *redop_a = REDOP_CAST_(const name##_elem *, redop_left);                     \
    const name##_elem *redop_b = REDOP_CAST_(const name##_elem *, redop_right);                    \
    name##_elem *redop_c = REDOP_CAST_(name##_elem *, redop_out);                                  \
    if (REDOP_SPLIT_BY_ALIAS_ && redop_c == redop_b) {                                             \
        REDOP_EACH_(name, redop_a, redop_c)                                                        \
    } else if (REDOP_SPLIT_BY_ALIAS_ && redop_c == redop_a) {                                      \
        REDOP_EACH_(name, redop_c, redop_b)                                                        \
    } else {                                                                                       \
        REDOP_EACH_(name, redop_a, redop_b)                                                        \
    }

#define REDOP_BODY_POINTER_(name)                                                                  \
    for (size_t redop_i = 0; redop_i < redop_count; redop_i++)                                     \
        name##_combine(REDOP_CONST_AT_(name##_elem, redop_left, redop_i, redop_size),              \
                       REDOP_AT_(name##_elem, redop_out, redop_i, redop_size), redop_size, redop_s);

#define REDOP_BODY_RUN_(name)                                                                      \
    name##_combine(REDOP_CAST_(const name##_elem *, redop_left),                                   \
                   REDOP_CAST_(name##_elem *, redop_out), redop_count, redop_size, redop_s);

/* flatten: a helper that stayed a call would keep the baseline's instructions. */
#define REDOP_LOOP_(name, form, isa, attributes)                                                   \
    attributes __attribute__((flatten)) static int redop_##isa##_##name(                           \
        const void *redop_left, const void *redop_right, void *redop_out, size_t redop_count,      \
        size_t redop_size, const void *__restrict redop_state)                                     \
    {                                                                                              \
        const name##_state *redop_s = REDOP_CAST_(const name##_state *, redop_state);              \
        (void)redop_right;                                                                         \
        (void)redop_size;                                                                          \
        REDOP_BODY_##form##_(name)                                                                 \
        return 0;                                                                                  \
    }

/* gcc 12's vectoriser fuses a*b-c beside a*b+c, as in a complex product, whatever
 * fp-contract says. That needs several values in an element, so only such kernels keep clear of
 * vector loops that have FMA. */
#if __GNUC__ == 12 && !defined(__clang__) && !defined(__CUDACC__)
#define REDOP_UNLESS_FUSED_(name, loop, fallback) (redop_may_fuse_##name ? fallback : loop)
#if defined(__FMA__) || defined(__FMA4__) || defined(__AVX512F__)
#define REDOP_EVERY_LOOP_HAS_FMA_
#endif
#else
#define REDOP_UNLESS_FUSED_(name, loop, fallback) loop
#endif

#ifdef __x86_64__
#define REDOP_VECTOR_LOOPS_(name, form)                                                            \
    enum {                                                                                         \
        redop_may_fuse_##name = REDOP_FORM_##form##_ != REDOP_FORM_VALUE_ ||                       \
                                REDOP_SCALAR_OF_(name##_elem) == REDOP_SCALAR_NONE_ ||             \
                                REDOP_SCALAR_OF_(name##_elem) == REDOP_SCALAR_COMPLEX_             \
    };                                                                                             \
    REDOP_LOOP_(name, form, baseline, )                                                            \
    REDOP_LOOP_(name, form, avx2, REDOP_AVX2_)                                                     \
    REDOP_LOOP_(name, form, avx512, REDOP_AVX512_)

#ifdef REDOP_EVERY_LOOP_HAS_FMA_
#define REDOP_LOOPS_(name, form)                                                                   \
    REDOP_VECTOR_LOOPS_(name, form)                                                                \
    REDOP_LOOP_(name, form, unfused, __attribute__((optimize("no-tree-vectorize"))))
#define REDOP_LOOP_TABLE_(name)                                                                    \
    {REDOP_UNLESS_FUSED_(name, redop_baseline_##name, redop_unfused_##name),                       \
     REDOP_UNLESS_FUSED_(name, redop_avx2_##name, redop_unfused_##name),                           \
     REDOP_UNLESS_FUSED_(name, redop_avx512_##name, redop_unfused_##name)}
#else
#define REDOP_LOOPS_ REDOP_VECTOR_LOOPS_
#define REDOP_LOOP_TABLE_(name)                                                                    \
    {redop_baseline_##name, redop_avx2_##name,                                                     \
     REDOP_UNLESS_FUSED_(name, redop_avx512_##name, redop_avx2_##name)}
#endif

#else
#define REDOP_LOOPS_(name, form) REDOP_LOOP_(name, form, baseline, )
#define REDOP_LOOP_TABLE_(name) {redop_baseline_##name}
#endif
/* clang-format on */

#endif
