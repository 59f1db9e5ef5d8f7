/* Not for direct use. The kernel that a function object becomes. */
#ifndef REDOP_DETAIL_FUNCTION_KERNEL_HPP
#define REDOP_DETAIL_FUNCTION_KERNEL_HPP

#include "handle.hpp"
#include "loops.h"

#include <cstddef>
#include <new>
#include <type_traits>
#include <utility>

namespace redop::detail
{

/* Which operands are the output. A loop for each case lets its pointers be restrict, which frees
 * the compiler to vectorise. A pragma that denied all dependences would be false for a function
 * that writes through a capture. */
enum overlap { apart = 0, left_is_out = 1, right_is_out = 2, both_are_out = 3 };

/* clang-format off */
#if defined(__clang__) || defined(__CUDACC__) || defined(__NVCOMPILER)
#define REDOP_CXX_OPTIONS_
#else
#define REDOP_CXX_OPTIONS_                                                                         \
    __attribute__((optimize("tree-vectorize,vect-cost-model=dynamic,no-tree-sink,fp-contract=off,"  \
                            "align-loops=32")))
#endif

/* A small function is copied, so that its captures stay in registers. Each result is made apart
 * from out, to which the function's parameters may refer. */
#define REDOP_CXX_LOOP_(isa, attributes)                                                           \
    struct isa {                                                                                   \
        template <int Overlap, class T, class F>                                                   \
        attributes __attribute__((flatten, noinline, aligned(64))) static void                     \
        loop(const T *__restrict left, const T *__restrict right, T *__restrict out,               \
             std::size_t count, const F &shared)                                                   \
        {                                                                                          \
            constexpr bool small = std::is_trivially_copy_constructible_v<F> && sizeof(F) <= 128;  \
            std::conditional_t<small, const F, const F &> function(shared);                        \
            for (std::size_t i = 0; i < count; i++) {                                              \
                const T &a = (Overlap & left_is_out) != 0 ? out[i] : left[i];                      \
                const T &b = (Overlap & right_is_out) != 0 ? out[i] : right[i];                    \
                T result = static_cast<T>(function(a, b));                                         \
                ::new (static_cast<void *>(out + i)) T(std::move(result));                         \
            }                                                                                      \
        }                                                                                          \
    };

REDOP_CXX_LOOP_(baseline, REDOP_CXX_OPTIONS_)
#ifdef __x86_64__
REDOP_CXX_LOOP_(avx2, REDOP_AVX2_ REDOP_CXX_OPTIONS_)
REDOP_CXX_LOOP_(avx512, REDOP_AVX512_ REDOP_CXX_OPTIONS_)
#endif
#ifdef REDOP_EVERY_LOOP_HAS_FMA_
REDOP_CXX_LOOP_(unfused, __attribute__((optimize("no-tree-vectorize,fp-contract=off"))))
#endif
#undef REDOP_CXX_LOOP_
#undef REDOP_CXX_OPTIONS_
/* clang-format on */

/* gcc 12 fuses in vector loops over elements with several values, as loops.h says. */
template <class T>
constexpr bool vectors_may_fuse =
#if __GNUC__ == 12 && !defined(__clang__)
    !std::is_scalar_v<T>;
#else
    false;
#endif

#ifdef REDOP_EVERY_LOOP_HAS_FMA_
template <class Isa, class T> using loops = std::conditional_t<vectors_may_fuse<T>, unfused, Isa>;
#else
template <class Isa, class T> using loops = Isa;
#endif

template <class F> closure<F> *closure_in(const void *state) noexcept
{
    return static_cast<closure<F> *>(*static_cast<void *const *>(state));
}

template <class Isa, class T, class F>
int combine(const void *left, const void *right, void *out, std::size_t count, std::size_t,
            const void *state) noexcept
{
    const T *a = static_cast<const T *>(left), *b = static_cast<const T *>(right);
    T *c = static_cast<T *>(out);
    const F &function = closure_in<F>(state)->function;
    try {
        if (a != c && b == c)
            Isa::template loop<right_is_out>(a, b, c, count, function);
        else if (a != c)
            Isa::template loop<apart>(a, b, c, count, function);
        else if (b != c)
            Isa::template loop<left_is_out>(a, b, c, count, function);
        else
            loops<baseline, T>::template loop<both_are_out>(a, b, c, count, function);
    } catch (...) {
        return note_exception(*closure_in<F>(state)->log);
    }
    return 0;
}

#if defined(__x86_64__) && defined(__clang__) && !defined(__FMA__)
/* clang decides where a lambda is written whether a * b + c may be fused, and AVX-512 always brings
 * the instruction to do it. That loop alone would then round differently, so it serves only in a
 * file where this expression is not fused. F makes the answer that file's own. */
template <class F> __attribute__((target("fma"), noinline)) bool fuses() noexcept
{
    volatile float a = 4097.0f, c = -16785408.0f; /* a * a rounds to -c, and is 1 more */
    return a * a + c > 0.0f;
}

template <class F> bool avx512_keeps_bits() noexcept
{
    return __builtin_cpu_supports("fma") && !fuses<F>();
}
#else
template <class F> bool avx512_keeps_bits() noexcept
{
    return true;
}
#endif

template <class T, class F> redop_kernel kernel_of() noexcept
{
    redop_kernel kernel{};
    kernel.abi = REDOP_KERNEL_ABI_;
    kernel.size = sizeof kernel;
    kernel.name = "redop::op";
    kernel.form = REDOP_FORM_VALUE_;
    kernel.scalar = REDOP_SCALAR_OF_(T);
    kernel.element_size = sizeof(T);
    kernel.element_alignment = alignof(T);
    kernel.state_size = sizeof(void *);
    kernel.loops[REDOP_ISA_BASELINE_] = combine<loops<baseline, T>, T, F>;
#ifdef __x86_64__
    kernel.loops[REDOP_ISA_AVX2_] = combine<loops<avx2, T>, T, F>;
    /* Where this is left null, the library takes the AVX2 loop. */
    if constexpr (!vectors_may_fuse<T>)
        kernel.loops[REDOP_ISA_AVX512_] = avx512_keeps_bits<F>() ? combine<avx512, T, F> : nullptr;
#endif
    kernel.free_state = [](const void *state) noexcept { delete closure_in<F>(state); };
    return kernel;
}

} // namespace redop::detail

#endif
