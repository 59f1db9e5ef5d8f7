// Lets the host's C++ compiler take CUDA source. It includes nothing, to stay quick.
#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__
#define offsetof __builtin_offsetof

typedef decltype(sizeof 0) size_t;
struct alignas(16) uint4 {
    unsigned x, y, z, w;
};
static struct {
    unsigned x;
} threadIdx, blockIdx, blockDim, gridDim;

extern "C" void *memcpy(void *, const void *, size_t) noexcept;
extern "C" void *memset(void *, int, size_t) noexcept;

// clang-format off
#define SHIM_ALIAS(name, builtin)                                                                  \
    template <class... T> static inline auto name(T... x) { return __builtin_##builtin(x...); }
#define SHIM_TEST(name)                                                                            \
    template <class T> static inline bool name(T x) { return __builtin_##name(x); }
// As in CUDA, a float argument picks the float function.
#define SHIM_MATH(name)                                                                            \
    SHIM_ALIAS(name, name) SHIM_ALIAS(name##f, name##f)                                            \
    template <class... T> static inline auto name(float x, T... y)                                 \
        requires (sizeof(decltype((x + ... + y))) == sizeof x) { return __builtin_##name##f(x, y...); }
SHIM_MATH(fabs) SHIM_MATH(fmin) SHIM_MATH(fmax) SHIM_MATH(copysign) SHIM_MATH(fma) SHIM_MATH(fmod)
SHIM_MATH(sqrt) SHIM_MATH(hypot) SHIM_MATH(pow) SHIM_MATH(exp) SHIM_MATH(exp2) SHIM_MATH(expm1)
SHIM_MATH(log) SHIM_MATH(log2) SHIM_MATH(log1p) SHIM_MATH(sin) SHIM_MATH(cos) SHIM_MATH(ldexp)
SHIM_MATH(scalbn) SHIM_MATH(floor) SHIM_MATH(ceil) SHIM_MATH(trunc) SHIM_MATH(round) SHIM_MATH(rint)
SHIM_MATH(acos) SHIM_MATH(acosh) SHIM_MATH(asin) SHIM_MATH(asinh) SHIM_MATH(atan) SHIM_MATH(atan2)
SHIM_MATH(atanh) SHIM_MATH(cbrt) SHIM_MATH(cosh) SHIM_MATH(erf) SHIM_MATH(erfc) SHIM_MATH(fdim)
SHIM_MATH(lgamma) SHIM_MATH(log10) SHIM_MATH(logb) SHIM_MATH(nearbyint) SHIM_MATH(nextafter)
SHIM_MATH(remainder) SHIM_MATH(scalbln) SHIM_MATH(sinh) SHIM_MATH(tan) SHIM_MATH(tanh)
SHIM_MATH(tgamma) SHIM_ALIAS(modf, modf) SHIM_ALIAS(remquo, remquo)
SHIM_ALIAS(frexp, frexp) SHIM_ALIAS(abs, abs) SHIM_ALIAS(labs, labs) SHIM_ALIAS(llabs, llabs)
SHIM_TEST(isnan) SHIM_TEST(isinf) SHIM_TEST(isfinite) SHIM_TEST(signbit)
    // clang-format on

    template <class... P>
    static void shim_sizes(void (*)(P...), size_t *sizes)
{
    ((*sizes++ = sizeof(P)), ...);
}

// Threads run last to first, so that none can count on an earlier one.
template <auto kernel, class... P>
static void shim_run(void (*)(P...), unsigned blocks, unsigned threads, void **arguments)
{
    struct caller {
        caller(unsigned blocks, unsigned threads, const P &...values)
        {
            gridDim.x = blocks;
            blockDim.x = threads;
            for (blockIdx.x = blocks; blockIdx.x-- > 0;)
                for (threadIdx.x = threads; threadIdx.x-- > 0;)
                    kernel(values...);
        }
    };
    // Braces take their arguments in order.
    caller{blocks, threads, *static_cast<const P *>(*arguments++)...};
}

#define SHIM_EXPORT(kernel)                                                                        \
    extern "C" __attribute__((visibility("default"))) void standin_sizes(size_t *sizes)            \
    {                                                                                              \
        shim_sizes(kernel, sizes);                                                                 \
    }                                                                                              \
    extern "C" __attribute__((visibility("default"))) void standin_run(                            \
        unsigned blocks, unsigned threads, void **arguments)                                       \
    {                                                                                              \
        shim_run<kernel>(kernel, blocks, threads, arguments);                                      \
    }
