/* Kernel ops on the CPU. */
#include "every_length.h"
#include "harness.h"

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static redop_op *create(const sample *s)
{
    redop_op *op;
    EXPECT_OK(redop_create_kernel_sized(s->kernel, s->size, s->state, 0, &op));
    return op;
}

static void reduce_locally(const void *in, void *inout, size_t count, const void *op)
{
    MPI_Reduce_local(in, inout, (int)count, redop_mpi_type(op), redop_mpi_op(op));
}

/* REDOP_ISA names the instruction set. */
TEST(every_length_and_misalignment)
{
    const char *isa, *wanted = getenv("REDOP_ISA");
    if (redop_get_isa(&isa) && strstr(redop_last_error(), "which this CPU lacks"))
        harness_skip(redop_last_error());
    EXPECT_OK(redop_get_isa(&isa));
    ck_assert(!wanted || strcmp(isa, wanted) == 0);
    for (const sample *s = samples; s < samples + SAMPLE_COUNT; s++) {
        redop_op *op = create(s);
        EXPECT(agrees_at_every_length(s, 1, reduce_locally, op), "%s differs", s->kernel->name);
        EXPECT_OK(redop_free(&op));
    }
}

#define MARKING_LOOP(isa)                                                                          \
    static int mark_##isa(const void *left, const void *right, void *out, size_t count,            \
                          size_t size, const void *state)                                          \
    {                                                                                              \
        (void)left, (void)right, (void)state;                                                      \
        snprintf(out, count *size, #isa);                                                          \
        return 0;                                                                                  \
    }
MARKING_LOOP(baseline)
MARKING_LOOP(avx2)
MARKING_LOOP(avx512)

TEST(the_chosen_instruction_set_is_the_one_that_runs)
{
    const char *names[] = {"", "baseline", "avx2", "avx512"}, *isa;
    int best = 1;
#ifdef __x86_64__
    best += !!__builtin_cpu_supports("avx2") + !!__builtin_cpu_supports("avx512f");
#endif
    redop_kernel marking = saturate;
    marking.loops[REDOP_ISA_BASELINE_] = mark_baseline;
    marking.loops[REDOP_ISA_AVX2_] = mark_avx2;
    marking.loops[REDOP_ISA_AVX512_] = mark_avx512;
    redop_op *op = NULL;
    for (int i = 0; i < 4; i++) {
        setenv("REDOP_ISA", names[i], 1);
        if (i > best) {
            EXPECT_ERROR(redop_create_kernel(&marking, NULL, 0, &op), REDOP_ERR_SETTING, "lacks");
            continue;
        }
        char in[16] = "", ran[16] = "";
        EXPECT_OK(redop_create_kernel(&marking, NULL, 0, &op));
        reduce_locally(in, ran, sizeof ran, op);
        ck_assert_str_eq(ran, names[i ? i : best]);
        EXPECT_OK(redop_free(&op));
    }
    setenv("REDOP_ISA", "sse9", 1);
    EXPECT_ERROR(redop_create_kernel(&marking, NULL, 0, &op), REDOP_ERR_SETTING,
                 "REDOP_ISA is \"sse9\": set it to baseline, avx2 or avx512");
    EXPECT_ERROR(redop_get_isa(&isa), REDOP_ERR_SETTING, "sse9");
    unsetenv("REDOP_ISA");
}

TEST(special_values)
{
    const float specials[] = {0.0f, -0.0f, 1e-45f, -1e-40f, 3e38f, INFINITY, -INFINITY, NAN};
    float in[64], inout[64];
    unsigned char expected[sizeof inout];
    for (int i = 0; i < 64; i++) {
        in[i] = specials[i / 8];
        inout[i] = specials[i % 8];
    }
    memcpy(expected, inout, sizeof inout);
    combine_by_reference(&samples[0], (unsigned char *)in, expected, 64);
    redop_op *op = create(&samples[0]);
    reduce_locally(in, inout, 64, op);
    ck_assert_mem_eq(inout, expected, sizeof inout);
    EXPECT_OK(redop_free(&op));
}

TEST(state_is_copied_and_can_be_replaced)
{
    capped_state state = {2.5f};
    redop_op *low, *high;
    EXPECT_OK(redop_create_kernel(&capped, &state, REDOP_COMMUTES, &low));
    state.cap = 100;
    EXPECT_OK(redop_create_kernel(&capped, &state, REDOP_COMMUTES, &high));
    float mine = 2, sum;
    MPI_Allreduce(&mine, &sum, 1, MPI_FLOAT, redop_mpi_op(low), MPI_COMM_WORLD);
    ck_assert(sum == (world_size > 1 ? 2.5f : 2));
    MPI_Allreduce(&mine, &sum, 1, MPI_FLOAT, redop_mpi_op(high), MPI_COMM_WORLD);
    ck_assert(sum == 2.0f * (float)world_size);
    state.cap = 3;
    EXPECT_OK(redop_set_state(high, &state));
    state.cap = 0;
    MPI_Allreduce(&mine, &sum, 1, MPI_FLOAT, redop_mpi_op(high), MPI_COMM_WORLD);
    ck_assert(sum == (world_size > 1 ? 3 : 2));
    EXPECT_OK(redop_free(&low));
    EXPECT_OK(redop_free(&high));
}

/* Only scale and shift. */
static MPI_Datatype make_inner_type(void)
{
    MPI_Datatype fields, type;
    MPI_Type_create_indexed_block(1, 2, (int[]){1}, MPI_UINT32_T, &fields);
    MPI_Type_create_resized(fields, 0, sizeof(affine_elem), &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&fields);
    return type;
}

TEST(ranks_combine_in_order_also_when_the_op_and_its_type_are_freed_early)
{
    enum { COUNT = 3000 };
    static affine_elem mine[COUNT], expected[COUNT], result[COUNT];
    const sample s = {&affine, NULL, sizeof(affine_elem)};
    fill(&s, (unsigned char *)expected, COUNT, world_size - 1);
    for (int rank = world_size - 2; rank >= 0; rank--) {
        fill(&s, (unsigned char *)mine, COUNT, rank);
        combine_by_reference(&s, (unsigned char *)mine, (unsigned char *)expected, COUNT);
    }
    fill(&s, (unsigned char *)mine, COUNT, world_rank);
    for (int inner = 0; inner < 2; inner++) {
        redop_op *op = create(&s);
        if (inner) {
            MPI_Datatype type = make_inner_type();
            EXPECT_OK(redop_set_mpi_type(op, type));
            MPI_Type_free(&type);
        }
        MPI_Request request;
        memset(result, 0, sizeof result);
        MPI_Iallreduce(mine, result, COUNT, redop_mpi_type(op), redop_mpi_op(op), MPI_COMM_WORLD,
                       &request);
        EXPECT_OK(redop_free(&op));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < COUNT; i++)
            EXPECT(result[i].scale == expected[i].scale && result[i].shift == expected[i].shift &&
                       result[i].head == (inner ? 0 : expected[i].head),
                   "element %d is wrong", i);
    }
}

TEST(bytes_that_a_datatype_leaves_out_at_a_buffers_ends_are_not_touched)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), room = 4 * page, stride = room + page;
    unsigned char *map =
        mmap(NULL, 2 * stride + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(map != MAP_FAILED && !mprotect(map + page, room, PROT_READ | PROT_WRITE) &&
              !mprotect(map + page + stride, room, PROT_READ | PROT_WRITE));
    const sample s = {&affine, NULL, sizeof(affine_elem)};
    redop_op *op = create(&s);
    MPI_Datatype type = make_inner_type();
    const size_t counts[] = {1, 2, 3, 4, 65, 512, 513, 1000};
    static unsigned char a[16000], b[16000];
    for (int i = 0; i < 8 * 4; i++) {
        size_t count = counts[i / 4], span = count * s.size - 8;
        /* Against the page before or the page after; aligned, or one byte away. */
        size_t place = i & 1 ? room - span - (i >> 1 & 1) : (size_t)(i >> 1 & 1);
        unsigned char *in = map + page + place, *inout = in + stride;
        fill(&s, a, count, 1);
        fill(&s, b, count, 2);
        memcpy(in, a + 4, span);
        memcpy(inout, b + 4, span);
        combine_by_reference(&s, a, b, count);
        MPI_Reduce_local(in - 4, inout - 4, (int)count, type, redop_mpi_op(op));
        EXPECT(memcmp(inout, b + 4, span) == 0, "%zu elements at %zu are wrong", count, place);
    }
    MPI_Type_free(&type);
    EXPECT_OK(redop_free(&op));
    munmap(map, 2 * stride + page);
}

TEST(large_elements_that_are_misaligned_or_the_same)
{
    enum { WORDS = 5000, COUNT = 3 };
    static uint32_t in[COUNT * WORDS], inout[COUNT * WORDS + 1];
    redop_op *op;
    EXPECT_OK(redop_create_kernel_sized(&row, sizeof(uint32_t[WORDS]), &weight, 0, &op));
    for (uint32_t i = 0; i < COUNT * WORDS; i++)
        in[i] = i;
    memcpy((char *)inout + 1, in, sizeof in);
    reduce_locally(in, (char *)inout + 1, COUNT, op);
    memmove(inout, (char *)inout + 1, sizeof in);
    for (uint32_t i = 0; i < COUNT * WORDS; i++)
        EXPECT(inout[i] == 32 * i, "word %u is %u", i, inout[i]);
#ifdef OPEN_MPI /* MPICH refuses equal operands. */
    reduce_locally(in, in, COUNT, op);
    ck_assert_mem_eq(in, inout, sizeof in);
#endif
    EXPECT_OK(redop_free(&op));
}

#define KEEP_LEFT(name, type)                                                                      \
    REDOP_KERNEL(name, typedef type name##_elem; typedef void name##_state;                        \
        static inline type name##_combine(type a, type b, const void *s) { return a; })

typedef struct {
    double value;
    int index;
} located;

KEEP_LEFT(of_long, long)
KEEP_LEFT(of_char, char)
KEEP_LEFT(of_complex, double complex)
KEEP_LEFT(of_located, located)

static int note_and_continue(int code, const char *message, void *heard)
{
    (void)message;
    *(int *)heard = code;
    return REDOP_CONTINUE;
}

TEST(a_datatype_is_taken_or_reported_never_misread)
{
    MPI_Datatype two_floats, spaced_float, shifted;
    MPI_Type_contiguous(2, MPI_FLOAT, &two_floats);
    MPI_Type_create_resized(MPI_FLOAT, 0, 8, &spaced_float);
    MPI_Type_create_indexed_block(1, 2, (int[]){1}, MPI_FLOAT, &shifted);
    MPI_Type_commit(&two_floats);
    MPI_Type_commit(&spaced_float);
    MPI_Type_commit(&shifted);
    const struct {
        const redop_kernel *kernel;
        MPI_Datatype type;
        const char *refusal;
    } cases[] = {
        {&capped, MPI_FLOAT, NULL},
        {&capped, MPI_INT, "kernel capped was given MPI_INT: pass MPI_FLOAT"},
        {&capped, MPI_DOUBLE, "MPI_DOUBLE"},
        {&capped, MPI_BYTE, "MPI_BYTE"},
        {&capped, two_floats, "a derived datatype"},
        {&capped, spaced_float, "pass MPI_FLOAT"},
        {&of_long, MPI_INT64_T, NULL},
        {&of_long, MPI_UINT64_T, "pass MPI_LONG"},
        {&of_long, MPI_DOUBLE, "pass MPI_LONG"},
        {&of_char, MPI_CHAR, NULL},
        {&saturate, MPI_UINT8_T, NULL},
        {&saturate, MPI_INT8_T, "pass MPI_UNSIGNED_CHAR"},
        {&of_complex, MPI_C_DOUBLE_COMPLEX, NULL},
        {&of_complex, MPI_LONG_DOUBLE, "MPI_LONG_DOUBLE"},
        {&of_located, MPI_DOUBLE_INT, NULL},
        {&of_located, MPI_FLOAT_INT, "elements of 16 bytes"},
        {&rotate, two_floats, NULL},
        {&rotate, MPI_FLOAT, "an extent of 4"},
        {&rotate, shifted, "data in bytes 4 to 12"},
    };
    int heard;
    EXPECT_OK(redop_set_error_handler(note_and_continue, &heard));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        redop_op *op;
        EXPECT_OK(redop_create_kernel(cases[i].kernel, &cap, 0, &op));
        _Alignas(16) unsigned char in[32], inout[32], before[32];
        memset(in, 0x3e, sizeof in);
        memset(inout, 0x3d, sizeof inout);
        memcpy(before, inout, sizeof before);
        heard = REDOP_SUCCESS;
        MPI_Reduce_local(in, inout, 1, cases[i].type, redop_mpi_op(op));
        bool changed = memcmp(inout, before, sizeof before) != 0;
        EXPECT(changed == !cases[i].refusal, "case %zu: %s", i, redop_last_error());
        if (cases[i].refusal) {
            EXPECT_ERROR(heard, REDOP_ERR_TYPE, cases[i].refusal);
            EXPECT_ERROR(redop_set_mpi_type(op, cases[i].type), REDOP_ERR_TYPE, cases[i].refusal);
        } else {
            EXPECT_OK(redop_set_mpi_type(op, cases[i].type));
            reduce_locally(in, inout, 1, op);
            EXPECT_OK(heard);
        }
        EXPECT_OK(redop_free(&op));
    }
    EXPECT_OK(redop_set_error_handler(NULL, NULL));
    MPI_Type_free(&two_floats);
    MPI_Type_free(&spaced_float);
    MPI_Type_free(&shifted);
}

#define LAST_BYTE_OF_STATE(name, bytes)                                                            \
    REDOP_KERNEL(name, typedef int name##_elem; typedef struct { uint8_t at[bytes]; } name##_state;\
        static inline int name##_combine(int a, int b, const name##_state *s)                      \
        { return s->at[bytes - 1]; })

LAST_BYTE_OF_STATE(largest, REDOP_MAX_STATE_SIZE)
LAST_BYTE_OF_STATE(too_large, REDOP_MAX_STATE_SIZE + 1)

static int never_called(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)in, (void)inout, (void)count, (void)type, (void)data;
    return 1;
}

TEST(bad_input_is_named)
{
    static too_large_state state = {.at[REDOP_MAX_STATE_SIZE - 1] = 42};
    redop_op *op = NULL;
    EXPECT_ERROR(redop_create_kernel(NULL, &cap, 0, &op), REDOP_ERR_ARG, "kernel is NULL");
    EXPECT_ERROR(redop_create_kernel(&capped, NULL, 0, &op), REDOP_ERR_ARG, "state is NULL");
    EXPECT_ERROR(redop_create_kernel(&capped, &cap, 2, &op), REDOP_ERR_ARG, "unknown flags");
    EXPECT_ERROR(redop_create_kernel(&capped, &cap, 0, NULL), REDOP_ERR_ARG, "op is NULL");
    EXPECT_ERROR(redop_create_kernel(&too_large, &state, 0, &op), REDOP_ERR_LIMIT,
                 "3073 bytes of state, and the limit is 3072");
    EXPECT_ERROR(redop_create_kernel_sized(&capped, 8, &cap, 0, &op), REDOP_ERR_ARG,
                 "REDOP_KERNEL_PTR");
    EXPECT_ERROR(redop_create_kernel_sized(&row, 0, &weight, 0, &op), REDOP_ERR_ARG, "at least 4");
    EXPECT_ERROR(redop_create_kernel_sized(&row, 6, &weight, 0, &op), REDOP_ERR_ARG,
                 "a multiple of 4");
    EXPECT_ERROR(redop_create_kernel_sized(&row, SIZE_MAX, &weight, 0, &op), REDOP_ERR_LIMIT,
                 "over the limit");
    redop_kernel newer = capped;
    newer.abi++;
    EXPECT_ERROR(redop_create_kernel(&newer, &cap, 0, &op), REDOP_ERR_ABI, "rebuild");
    EXPECT_ERROR(redop_set_state(NULL, &cap), REDOP_ERR_ARG, "op is NULL");
    EXPECT_ERROR(redop_set_mpi_type(NULL, MPI_INT), REDOP_ERR_ARG, "op is NULL");
    EXPECT_ERROR(redop_get_isa(NULL), REDOP_ERR_ARG, "name is NULL");
    ck_assert_ptr_null(op);

    EXPECT_OK(redop_create_kernel(&largest, &state, 0, &op));
    EXPECT_ERROR(redop_set_state(op, NULL), REDOP_ERR_ARG, "state is NULL");
    EXPECT_ERROR(redop_set_mpi_type(op, MPI_DATATYPE_NULL), REDOP_ERR_TYPE, "MPI_DATATYPE_NULL");
    ck_assert(redop_mpi_type(op) == MPI_INT);
    int in = 0, inout = 0;
    reduce_locally(&in, &inout, 1, op);
    ck_assert_int_eq(inout, 42);
    EXPECT_OK(redop_free(&op));

    EXPECT_OK(redop_create(never_called, NULL, NULL, 0, &op));
    EXPECT_ERROR(redop_set_state(op, &cap), REDOP_ERR_ARG, "no kernel state");
    EXPECT_OK(redop_free(&op));
}
