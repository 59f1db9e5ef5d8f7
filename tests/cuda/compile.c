/* The real NVRTC, with no driver: what compiles, what is refused, and what the PTX holds. */
#include "../../bench/cxx/c_kernels.h"
#include "../devices/kernels.h"
#include "examples.h"
#include "harness.h"
#include "ops/exact_kernel.h"
#include "ops/extremum_kernel.h"
#include "ops/half_kernel.h"
#include "ops/moments_kernel.h"
#include "ops/record_kernel.h"
#include "ops/top_k_kernel.h"

/* For its table, so that a kernel added there is compiled here. */
#define record bench_record
#include "../../bench/workloads/kernels.c" /* NOLINT(bugprone-suspicious-include) */
#undef record

#include <dlfcn.h>
#include <regex.h>
#include <stdlib.h>
#include <tgmath.h>

static const int with_tgmath = REDOP_MATH_IN_DOUBLE_;

static bool matches(const char *text, const char *pattern)
{
    regex_t compiled;
    EXPECT(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) == 0, "bad pattern %s", pattern);
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

#define WIDE "\\.global(\\.nc)?\\.(v4\\.[ubf]32|v2\\.[ubf]64)"

static void expect_sound_ptx(const redop_kernel *kernel, bool wide)
{
    static const char *const architectures[] = {"sm_80", "sm_90"};
    for (int i = 0; i < 2; i++) {
        char *ptx;
        EXPECT_OK(redop_cuda_compile(kernel, architectures[i], &ptx));
        EXPECT(strstr(ptx, architectures[i]), "%s: another target", kernel->name);
        EXPECT(!wide || (matches(ptx, "ld" WIDE) && matches(ptx, "st" WIDE)),
               "%s: no 16-byte accesses", kernel->name);
        /* ptxas may fuse an add or a multiply that names no rounding. */
        EXPECT(!matches(ptx, "fma\\.|\\.ftz|\\.approx|(add|sub|mul)\\.f(32|64)"),
               "%s: inexact arithmetic", kernel->name);
        free(ptx);
    }
}

TEST(the_ready_made_kernels_compile)
{
    const redop_kernel *kernels[] = {&extremum_float,      &extremum_double, &arg_extremum_float,
                                     &arg_extremum_double, &top_k,           &float16_sum,
                                     &bfloat16_sum,        &moments,         &record};
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        expect_sound_ptx(kernels[i], true);
    /* Two of its elements, the fewest that fill whole words, are too large for registers. */
    expect_sound_ptx(&exact_sum, false);
    expect_sound_ptx(&exact_dot, false);
}

TEST(the_device_suites_kernels_compile)
{
    const redop_kernel *kernels[] = {blend_kernel, byte_sum_kernel, affine_kernel, chain_kernel,
                                     chain_run_kernel};
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        expect_sound_ptx(kernels[i], true);
}

TEST(the_benchmarks_kernels_compile)
{
    for (size_t i = 0; i < LENGTH(kernels); i++)
        expect_sound_ptx(kernels[i].kernel, true);
    expect_sound_ptx(c_capped_sum, true);
    expect_sound_ptx(c_sum, true);
}

TEST(the_examples_kernels_compile)
{
    for (const redop_kernel *const *kernel = example_kernels; *kernel; kernel++)
        expect_sound_ptx(*kernel, true);
}

/* A float kernel with this before its combine, as a program's compiler would have described it. */
#define WITH(declarations, result)                                                                 \
    (redop_kernel)                                                                                 \
    {                                                                                              \
        .abi = REDOP_KERNEL_ABI_, .size = sizeof(redop_kernel), .name = "tried",                   \
        .element_size = 4, .element_alignment = 4, .state_size = 4,                                \
        .text = "typedef float tried_elem; typedef int tried_state; " declarations                 \
                " static inline float tried_combine(float a, float b, const int *s)"               \
                " { return " result "; }"                                                          \
    }

TEST(floats_stay_in_registers_and_compiling_loads_no_driver)
{
    char *ptx;
    EXPECT_OK(redop_cuda_compile(&WITH("", "a * *s + b"), "sm_90a", &ptx));
    EXPECT(!strstr(ptx, ".local"), "the loop uses local memory");
    free(ptx);
    ck_assert_ptr_null(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
}

TEST(a_card_before_volta_is_served_if_nvrtc_knows_it)
{
    if (redop_cuda_compile(&WITH("", "a * *s + b"), "sm_60", NULL))
        EXPECT(strstr(redop_last_error(), "cannot compile for sm_60"), "%s", redop_last_error());
}

TEST(an_error_gives_the_name_and_the_log)
{
    char *ptx = NULL;
    EXPECT_ERROR(redop_cuda_compile(&WITH("", "a + HOST_MACRO"), "sm_90", &ptx), REDOP_ERR_COMPILE,
                 "kernel tried did not compile for sm_90");
    ck_assert_ptr_nonnull(strstr(redop_last_error(), "\"HOST_MACRO\" is undefined"));
    ck_assert_ptr_null(strstr(redop_last_error(), "typedef"));
    ck_assert_ptr_null(ptx);
}

TEST(another_layout_on_the_host_is_refused)
{
    redop_kernel kernel = WITH("", "a + b");
    kernel.element_size = 8;
    EXPECT_ERROR(redop_cuda_compile(&kernel, "sm_90", NULL), REDOP_ERR_COMPILE,
                 "the element has another size");
    kernel = WITH("", "a + b");
    kernel.element_alignment = 1;
    EXPECT_ERROR(redop_cuda_compile(&kernel, "sm_90", NULL), REDOP_ERR_COMPILE,
                 "the element has another alignment");
    kernel = WITH("", "a + b");
    kernel.state_size = 8;
    EXPECT_ERROR(redop_cuda_compile(&kernel, "sm_90", NULL), REDOP_ERR_COMPILE,
                 "the state has another size");
    kernel = WITH("typedef struct { char c; double d; } pair;"
                  "static_assert(offsetof(pair, d) == 4, \"d has moved\");",
                  "a + b");
    EXPECT_ERROR(redop_cuda_compile(&kernel, "sm_90", NULL), REDOP_ERR_COMPILE, "d has moved");
}

TEST(long_double_is_refused_however_it_is_spelled)
{
    const redop_kernel kernels[] = {WITH("", "(long double)a + b"),
                                    WITH("", "(double long)a + b"),
                                    WITH("long const double x = 1;", "a + b"),
                                    WITH("", "a + 1.0L"),
                                    WITH("", "a + .5l"),
                                    WITH("", "a + 1e-3L"),
                                    WITH("", "a + 0x1p+3L")};
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        EXPECT_ERROR(redop_cuda_compile(&kernels[i], "sm_90", NULL), REDOP_ERR_COMPILE,
                     "kernel tried uses long double");
}

TEST(what_only_looks_like_long_double_is_taken)
{
    redop_kernel kernel = WITH("static_assert(1, \"long double; \\\" 1.0L {\");"
                               "static inline double long_double(long n, double x1L)"
                               "{ return n + x1L + 10L + 0xEL + ';' + '\"'; }",
                               "long_double(*s, a) + b");
    EXPECT_OK(redop_cuda_compile(&kernel, "sm_90", NULL));
}

TEST(a_run_kernels_loops_may_have_their_own_pragmas)
{
    redop_kernel kernel = WITH("", "a + b");
    kernel.form = REDOP_FORM_RUN_;
    kernel.text = "typedef float tried_elem; typedef int tried_state;"
                  "static inline void tried_combine(const float *in, float *inout, size_t count,"
                  "                                 size_t size, const int *s)"
                  "{ _Pragma(\"GCC unroll 2\") for (size_t i = 0; i < count; i++)"
                  "  _Pragma(\"unroll\") for (int j = 0; j < *s; j++) inout[i] += in[i]; }";
    EXPECT_OK(redop_cuda_compile(&kernel, "sm_90", NULL));
}

TEST(math_is_in_double_where_the_hosts_is)
{
    redop_kernel kernel = WITH(
        "static_assert(sizeof sqrt(1.0f) == 8, \"narrow\");"
        "static inline int round(int n) { return n; }",
        "round(*s) + pow(a, 2) + pow(2, b) + atan2(a, b) + fmin(a, 0) + scalbn(a, *s) + sqrt(*s)");
    kernel.math_in_double = blend_kernel->math_in_double;
    EXPECT_OK(redop_cuda_compile(&kernel, "sm_90", NULL));
    kernel = WITH("static_assert(sizeof sqrt(1.0f) == 4, \"wide\");", "a + b");
    kernel.math_in_double = with_tgmath;
    EXPECT_OK(redop_cuda_compile(&kernel, "sm_90", NULL));
}

TEST(the_stack_is_read_from_each_generations_cubin)
{
    static const char *const architectures[] = {"sm_75", "sm_90", "sm_100", "sm_120"};
    redop_kernel kernel = WITH("static inline float pick(float a, int n) { volatile float all[600];"
                               " all[n] = a; return all[n / 2]; }",
                               "pick(a, *s) + b");
    for (size_t i = 0; i < sizeof architectures / sizeof *architectures; i++) {
        int status = redop_cuda_compile(&kernel, architectures[i], NULL);
        bool unknown = i > 1 && strstr(redop_last_error(), "cannot compile for sm_1");
        EXPECT(unknown || (status == REDOP_ERR_LIMIT && strstr(redop_last_error(), "2400 bytes")),
               "%s gave %d: %s", architectures[i], status, redop_last_error());
    }
    kernel = WITH("static float deep(float a, int n)"
                  " { return n < 2 ? a : deep(a, n - 1) * deep(a + 1, n - 2); }",
                  "deep(a, *s) + b");
    EXPECT_OK(redop_cuda_compile(&kernel, "sm_90", NULL));
}

TEST(bad_requests_are_refused)
{
    redop_kernel kernel = WITH("", "a + b");
    static const char *const names[] = {NULL,    "",       "90",        "compute_90",
                                        "sm_",   "sm_9",   "sm_90 -G",  "sm_090",
                                        "sm_-9", "sm_90b", "sm_9000000"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        EXPECT_ERROR(redop_cuda_compile(&kernel, names[i], NULL), REDOP_ERR_ARG, "such as sm_90");
    EXPECT_ERROR(redop_cuda_compile(&kernel, "sm_20", NULL), REDOP_ERR_NO_DEVICE,
                 "cannot compile for sm_20");
    EXPECT_ERROR(redop_cuda_compile(NULL, "sm_90", NULL), REDOP_ERR_ARG, "kernel is NULL");
    kernel.element_size = 4100;
    EXPECT_ERROR(redop_cuda_compile(&kernel, "sm_90", NULL), REDOP_ERR_LIMIT, "REDOP_KERNEL_PTR");
    kernel.text = NULL;
    EXPECT_ERROR(redop_cuda_compile(&kernel, "sm_90", NULL), REDOP_ERR_NO_DEVICE, "CPU only");
}
