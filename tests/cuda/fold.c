/* The generated kernel, for every way that element size, offsets and count can meet its words. */
#include "gpu.h"

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <redop/kernel.h>
#include <redop/ops.h>
#include <stdlib.h>

/* Every form does this to byte i of an element. It neither commutes nor associates. */
static unsigned char mixed(unsigned char a, unsigned char b, size_t i, unsigned char salt)
{
    return (unsigned char)(3 * a + 5 * b + i + salt);
}

/* clang-format off */
#define VALUE_KERNEL(name, size, alignment)                                                        \
    REDOP_KERNEL(name,                                                                             \
        typedef struct { _Alignas(alignment) unsigned char bytes[size]; } name##_elem;             \
        typedef unsigned char name##_state;                                                        \
                                                                                                   \
        static inline name##_elem name##_combine(name##_elem a, name##_elem b,                     \
                                                 const name##_state *s)                            \
        {                                                                                          \
            for (int i = 0; i < size; i++)                                                         \
                b.bytes[i] = (unsigned char)(3 * a.bytes[i] + 5 * b.bytes[i] + i + *s);            \
            return b;                                                                              \
        }                                                                                          \
    )

VALUE_KERNEL(value_1, 1, 1)
VALUE_KERNEL(value_3, 3, 1)
VALUE_KERNEL(value_24, 24, 8)
VALUE_KERNEL(value_32, 32, 32)
VALUE_KERNEL(value_68, 68, 4)
VALUE_KERNEL(value_272, 272, 4)

REDOP_KERNEL_PTR(pointer,
    typedef unsigned char pointer_elem;
    typedef unsigned char pointer_state;

    static inline void pointer_combine(const pointer_elem *in, pointer_elem *inout, size_t size,
                                       const pointer_state *s)
    {
        for (size_t i = 0; i < size; i++)
            inout[i] = (unsigned char)(3 * in[i] + 5 * inout[i] + i + *s);
    }
)

REDOP_KERNEL_RUN(run,
    typedef unsigned char run_elem;
    typedef unsigned char run_state;

    static inline void run_combine(const run_elem *in, run_elem *inout, size_t count, size_t size,
                                   const run_state *s)
    {
        for (size_t i = 0; i < count * size; i++)
            inout[i] = (unsigned char)(3 * in[i] + 5 * inout[i] + i % size + *s);
    }
)

REDOP_KERNEL_PTR(first_byte,
    typedef unsigned char first_byte_elem;
    typedef void first_byte_state;

    static inline void first_byte_combine(const first_byte_elem *in, first_byte_elem *inout,
                                          size_t size, const first_byte_state *s)
    {
        *inout = (unsigned char)(*inout + *in);
    }
)

/* Writes all that the prelude supplies, and how large each thing is, into its element. */
REDOP_KERNEL_PTR(headers,
    typedef struct { uint64_t integers[48]; double reals[20]; char text[16]; } headers_elem;
    typedef struct { unsigned char bytes[3072]; } headers_state;
    static_assert(offsetof(headers_elem, reals) == 48 * 8, "static_assert");
    _Static_assert(_Alignof(headers_elem) == 8, "_Static_assert");

    typedef struct { short x, y; } float2;
    static const int headers_table[3] = {2, 3, 5};

    static inline _Bool min(const void *restrict pointer)
    {
        return pointer == NULL;
    }

    static inline void headers_combine(const headers_elem *in, headers_elem *inout, size_t size,
                                       const headers_state *s)
    {
        int last = s->bytes[3071];
        float2 narrowed = {.x = last + 1, .y = last};
        bool yes = !min(&last);
        const uint64_t integers[48] = {
            INT8_MIN, INT8_MAX, INT16_MIN, INT16_MAX, INT32_MIN, INT32_MAX, INT64_MIN, INT64_MAX,
            UINT8_MAX, UINT16_MAX, UINT32_MAX, UINT64_MAX, SIZE_MAX, PTRDIFF_MIN, PTRDIFF_MAX,
            CHAR_BIT, CHAR_MIN, CHAR_MAX, SCHAR_MIN, SCHAR_MAX, UCHAR_MAX, SHRT_MIN, SHRT_MAX,
            USHRT_MAX, INT_MIN, INT_MAX, UINT_MAX, LONG_MIN, LONG_MAX, ULONG_MAX, LLONG_MIN,
            LLONG_MAX, ULLONG_MAX, UINT64_C(1) << 63, INT64_C(1) << 62, UINT32_C(0) - 1,
            FLT_MANT_DIG * DBL_MANT_DIG, FLT_MAX_EXP * DBL_MAX_EXP, FLT_MIN_EXP * DBL_MIN_EXP,
            (int8_t)last + (int16_t)-last + (int32_t)-last + (int64_t)-last,
            (uint8_t)-last + (uint16_t)-last + (uint32_t)-last + (uint64_t)1,
            sizeof(uintptr_t) + sizeof(ptrdiff_t) + sizeof(intmax_t) + sizeof(INFINITY),
            narrowed.x * narrowed.y, headers_table[last % 3], yes, isnan(NAN) != 0,
            memcmp(in->text, inout->text, 4) < 0, (uint64_t)((unsigned __int128)UINT64_MAX * last >> 64)};
        const double reals[20] = {
            FLT_EPSILON, FLT_MAX, FLT_MIN, FLT_TRUE_MIN, DBL_EPSILON, DBL_MAX, DBL_MIN,
            DBL_TRUE_MIN, INFINITY, -HUGE_VAL, HUGE_VALF, sqrtf((float)last), sqrt((double)last),
            FLT_MIN / (float)last, (float)last * 0.1f - 20.0f, (double)last * 0.1 - 20.0,
            /* NOLINTNEXTLINE(performance-type-promotion-in-math-fn) */
            sqrt((float)last), fabs(0.1f) * (float)last, fma(0.1f, (float)last, 1),
            ldexp(0.1f, last)};
        memcpy(inout->integers, integers, sizeof integers);
        memcpy(inout->reals, reals, sizeof reals);
        memmove(inout->text + 1, inout->text, 6);
        memmove(inout->text + 8, inout->text + 9, 6);
        memset(inout->text, 'x', 1);
    }
)
/* clang-format on */

static uint64_t seed = 1;

static unsigned char *random_bytes(size_t size)
{
    unsigned char *bytes = malloc(size + sizeof seed);
    EXPECT(bytes, "no memory");
    for (size_t i = 0; i < size; i += sizeof seed) {
        uint64_t bits = harness_random(&seed);
        memcpy(bytes + i, &bits, sizeof bits);
    }
    return bytes;
}

/* One allocation has n sources and a spare slot, and all of it is compared, so a stray write shows.
 * Every slot starts `offset` past a word, and the slot `odd` a further `skew`. */
typedef struct shape {
    size_t count, offset, skew;
    int n, out, odd;
} shape;

static size_t slot_size(const redop_op *op, size_t count)
{
    return (count * op->kernel->element_size + 255) / 128 * 128;
}

static void check_fold(const redop_op *op, char *device, shape tried)
{
    size_t size = op->kernel->element_size, slot = slot_size(op, tried.count);
    size_t total = slot * (size_t)(tried.n + 1), starts[RDP_MAX_SOURCES + 1] = {0};
    const void *sources[RDP_MAX_SOURCES + 1];
    for (int i = 0; i <= tried.n; i++) {
        starts[i] = (size_t)i * slot + tried.offset + (i == tried.odd ? tried.skew : 0);
        sources[i] = device + starts[i];
    }
    unsigned char *expected = random_bytes(total), *got = malloc(total);
    gpu_write(device, expected, total);
    EXPECT_OK(gpu_fold(op, sources, tried.n, device + starts[tried.out], tried.count));
    gpu_read(got, device, total);

    for (size_t at = 0; at < tried.count * size; at++) {
        unsigned char result = expected[starts[tried.n - 1] + at];
        for (int i = tried.n - 2; i >= 0; i--)
            result = mixed(expected[starts[i] + at], result, at % size, op->kernel->state[0]);
        expected[starts[tried.out] + at] = result;
    }
    EXPECT(memcmp(got, expected, total) == 0,
           "%s, %zu bytes: count %zu, offset %zu, slot %d skewed by %zu, %d sources into slot %d",
           op->kernel->descriptor.name, size, tried.count, tried.offset, tried.odd, tried.skew,
           tried.n, tried.out);
    free(expected);
    free(got);
}

static void check_shapes(const redop_kernel *kernel, size_t size)
{
    static const size_t counts[] = {0, 1, 2, 15, 16, 17, 46, 300};
    unsigned char salt = 0;
    redop_op *op = gpu_op(kernel, size, &salt);
    char *device = gpu_allocate(slot_size(op, 300) * (RDP_MAX_SOURCES + 1));
    size_t step = kernel->element_alignment;
    for (size_t offset = 0; offset < 16; offset += step) {
        for (size_t i = 0; i < 2 * sizeof counts / sizeof *counts; i++) {
            shape tried = {.count = counts[i / 2], .offset = offset, .skew = i % 2 * step};
            tried.n = 2 + (int)(harness_random(&seed) % (RDP_MAX_SOURCES - 1));
            tried.odd = (int)(harness_random(&seed) % (unsigned)(tried.n + 1));
            unsigned outs = rdp_kernel_by_value(op->kernel) ? (unsigned)tried.n + 1 : 2;
            tried.out = tried.n - (int)(harness_random(&seed) % outs);
            salt++;
            EXPECT_OK(redop_set_state(op, &salt));
            check_fold(op, device, tried);
        }
    }
    gpu_free(device);
    EXPECT_OK(redop_free(&op));
}

TEST(any_size_offset_and_tail)
{
    static const struct {
        const redop_kernel *kernel;
        size_t size;
    } cases[] = {{&value_1, 1},   {&value_3, 3},     {&value_24, 24}, {&value_32, 32},
                 {&value_68, 68}, {&value_272, 272}, {&pointer, 1},   {&pointer, 6},
                 {&pointer, 17},  {&pointer, 32},    {&run, 12},      {&run, 260}};
    gpu_begin();
    for (size_t i = (size_t)world_rank; i < sizeof cases / sizeof *cases; i += (size_t)world_size)
        check_shapes(cases[i].kernel, cases[i].size);
    gpu_end();
}

/* The stand-in has one multiprocessor, so its threads each take several groups. */
TEST(more_work_than_threads)
{
    gpu_begin();
    unsigned char salt = 9;
    redop_op *op = gpu_op(&value_1, 1, &salt);
    size_t count = (9 << 20) + 5;
    char *device = gpu_allocate(slot_size(op, count) * 3);
    check_fold(op, device, (shape){.count = count, .offset = 3, .n = 2, .out = 1});
    check_fold(op, device, (shape){.count = count / 8, .skew = 1, .n = 2, .out = 2});
    gpu_free(device);
    EXPECT_OK(redop_free(&op));
    gpu_end();
}

TEST(offsets_beyond_32_bits)
{
    enum { COUNT = 5 };
    const size_t size = REDOP_MAX_ELEMENT_SIZE;
    if (world_rank > 0)
        return;
    gpu_begin();
    redop_op *op = gpu_op(&first_byte, size, NULL);
    /* The buffers interleave, and only the bytes that count are ever touched. */
    char *in = gpu_allocate((COUNT - 1) * size + 2), *inout = in + 1;
    for (int i = 0; i < COUNT; i++)
        gpu_write(in + i * size, (unsigned char[]){i + 1, 10 * i}, 2);
    EXPECT_OK(gpu_fold(op, (const void *[]){in, inout}, 2, inout, COUNT));
    for (int i = 0; i < COUNT; i++) {
        unsigned char got;
        gpu_read(&got, inout + i * size, 1);
        ck_assert_int_eq(got, 11 * i + 1);
    }
    gpu_free(in);
    EXPECT_OK(redop_free(&op));
    gpu_end();
}

TEST(a_misaligned_buffer_is_refused_before_it_can_fault)
{
    gpu_begin();
    redop_op *op = gpu_op(&value_24, 24, "");
    char *device = gpu_allocate(256);
    EXPECT_ERROR(gpu_fold(op, (const void *[]){device + 4, device + 64}, 2, device + 64, 1),
                 REDOP_ERR_ARG, "aligned to 8 bytes");
    CU(cuCtxSynchronize());
    gpu_free(device);
    EXPECT_OK(redop_free(&op));
    gpu_end();
}

/* Takes op, and compares its results on the CPU and on the device. */
static void expect_the_cpus_bits(redop_op *op, const void *in, const void *inout, size_t count)
{
    size_t bytes = count * op->kernel->element_size;
    unsigned char *results[2];
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        EXPECT_OK(redop_set_device(op, on_gpu ? REDOP_DEVICE_CUDA : REDOP_DEVICE_CPU, 0));
        ck_assert(!on_gpu || op->binding->combines);
        results[on_gpu] = memcpy(random_bytes(bytes), inout, bytes);
        MPI_Reduce_local(in, results[on_gpu], (int)count, redop_mpi_type(op), redop_mpi_op(op));
    }
    for (size_t i = 0; i < bytes; i++)
        EXPECT(results[0][i] == results[1][i], "%s: byte %zu differs", op->kernel->descriptor.name,
               i);
    EXPECT(memcmp(results[0], inout, bytes) != 0, "nothing was combined");
    free(results[0]);
    free(results[1]);
    EXPECT_OK(redop_free(&op));
}

TEST(the_prelude_agrees_with_the_hosts_headers)
{
    static const headers_state state = {.bytes[3071] = 200};
    static const headers_elem in = {.text = "abc"}, inout = {.text = "abd456789ABCDEF"};
    redop_op *op;
    EXPECT_OK(redop_create_kernel(&headers, &state, 0, &op));
    expect_the_cpus_bits(op, &in, &inout, 1);
}

TEST(ready_made_ops_give_the_cpus_bits)
{
    enum { BYTES = 1 << 14 };
    /* With one bit of each byte clear, no number of any width is a NaN or overflows in a sum. */
    unsigned char *in = random_bytes(BYTES), *inout = random_bytes(BYTES);
    for (size_t i = 0; i < BYTES; i++) {
        in[i] &= 0xbf;
        inout[i] &= 0xbf;
    }
    const redop_field fields[] = {
        {.offset = 0, .count = 2, .type = REDOP_TYPE_DOUBLE, .rule = REDOP_SUM},
        {.offset = 17, .count = 1, .type = REDOP_TYPE_INT32, .rule = REDOP_MAX}};
    redop_op *ops[6];
    EXPECT_OK(redop_create_record(fields, 2, 24, &ops[0]));
    EXPECT_OK(redop_create_max(REDOP_TYPE_FLOAT, REDOP_NAN_PROPAGATE, &ops[1]));
    EXPECT_OK(redop_create_top_k(5, REDOP_LARGEST, &ops[2]));
    EXPECT_OK(redop_create_float16_sum(&ops[3]));
    EXPECT_OK(redop_create_exact_sum(&ops[4]));
    EXPECT_OK(redop_create_moments(&ops[5]));
    for (size_t i = 0; i < sizeof ops / sizeof *ops; i++)
        expect_the_cpus_bits(ops[i], in, inout, BYTES / ops[i]->kernel->element_size);
    free(in);
    free(inout);
}
