/* One rank's combines, on every mix of host and device memory. */
#include "subjects.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { IN_ON_DEVICE = 1, INOUT_ON_DEVICE = 2, BOTH_ON_DEVICE = 3, PLACEMENTS };

/* As a CUDA-aware MPI does, this hands the op's function whatever pointers it was given. */
static void combine(const redop_op *op, const void *in, void *inout, size_t count,
                    MPI_Datatype type)
{
    EXPECT(MPI_Reduce_local(in, inout, (int)count, type, redop_mpi_op(op)) == MPI_SUCCESS,
           "MPI_Reduce_local failed");
}

struct operands {
    size_t count;
    char *in, *inout, *expected;
};

static struct operands operands_make(subject *tried, size_t count)
{
    struct operands made = {count, subject_values(tried, count, count),
                            subject_values(tried, count, count + 1),
                            subject_values(tried, count, count + 1)};
    subject_reference(made.in, made.expected, count, MPI_DATATYPE_NULL, tried);
    return made;
}

static void operands_free(struct operands *operands)
{
    free(operands->in);
    free(operands->inout);
    free(operands->expected);
}

static void try_placed(const subject *tried, const struct operands *operands, int placement,
                       size_t in_offset, size_t inout_offset)
{
    size_t bytes = operands->count * tried->size;
    buffer in = buffer_make(placement & IN_ON_DEVICE, in_offset, operands->in, bytes);
    buffer inout = buffer_make(placement & INOUT_ON_DEVICE, inout_offset, operands->inout, bytes);
    combine(tried->op, in.bytes, inout.bytes, operands->count, redop_mpi_type(tried->op));
    buffer_expect(&inout, operands->expected, "inout");
    buffer_expect(&in, operands->in, "in");
    buffer_free(&in);
    buffer_free(&inout);
}

static void try_everywhere(subject *tried, size_t count)
{
    struct operands operands = operands_make(tried, count);
    for (int placement = 0; placement < PLACEMENTS; placement++)
        try_placed(tried, &operands, placement, 0, 0);
    operands_free(&operands);
}

TEST(every_length)
{
    for (subject_name name = 0; name < SUBJECTS; name++) {
        subject tried = subject_on_device(name, 0);
        for (size_t count = 0; count < 70; count++) {
            struct operands operands = operands_make(&tried, count);
            try_placed(&tried, &operands, BOTH_ON_DEVICE, 0, 0);
            try_placed(&tried, &operands, (int)(count % BOTH_ON_DEVICE), 0, 0);
            operands_free(&operands);
        }
        for (size_t count = 127; count < 20000; count = count * 4 + 5)
            try_everywhere(&tried, count);
        redop_free(&tried.op);
    }
}

TEST(every_offset_aligned_or_not)
{
    for (subject_name name = 0; name < SUBJECTS; name++) {
        subject tried = subject_on_device(name, 0);
        struct operands operands = operands_make(&tried, 67);
        for (size_t offset = 1; offset <= 17; offset++) {
            try_placed(&tried, &operands, BOTH_ON_DEVICE, offset, offset);
            try_placed(&tried, &operands, BOTH_ON_DEVICE, offset, 0);
            try_placed(&tried, &operands, (int)(offset % PLACEMENTS), 8, offset);
        }
        operands_free(&operands);
        redop_free(&tried.op);
    }
}

TEST(many_chunks)
{
    subject tried = subject_on_device(AFFINE, 0);
    struct operands operands = operands_make(&tried, MANY_CHUNKS_BYTES / tried.size);
    for (int placement = 0; placement < PLACEMENTS; placement++)
        try_placed(&tried, &operands, placement, placement == BOTH_ON_DEVICE, 0);
    operands_free(&operands);
    redop_free(&tried.op);
}

TEST(long_runs_of_each_form)
{
    for (subject_name name = 0; name < SUBJECTS; name++) {
        subject tried = subject_on_device(name, 0);
        struct operands operands = operands_make(&tried, 1500007 / tried.size);
        try_placed(&tried, &operands, BOTH_ON_DEVICE, 0, 0);
        operands_free(&operands);
        redop_free(&tried.op);
    }
}

TEST(elements_larger_than_a_chunk)
{
    subject tried = subject_on_device(CHAIN, ((size_t)2 << 20) + 12);
    struct operands operands = operands_make(&tried, 2);
    try_placed(&tried, &operands, 0, 0, 0);
    try_placed(&tried, &operands, BOTH_ON_DEVICE, 0, 0);
    operands_free(&operands);
    redop_free(&tried.op);
}

TEST(new_state_takes_effect)
{
    subject tried = subject_on_device(BLEND, 0);
    for (int step = 0; step < 3; step++) {
        tried.blend.weight += 0.37;
        tried.blend.cap += 0.11;
        EXPECT_OK(redop_set_state(tried.op, &tried.blend));
        try_everywhere(&tried, 300);
    }
    redop_free(&tried.op);
}

TEST(an_op_moves_between_devices)
{
    subject tried = subject_on_cpu(BLEND, 0);
    struct operands operands = operands_make(&tried, 1000);
    for (int round = 0; round < 2; round++) {
        try_placed(&tried, &operands, 0, 0, 0);
        EXPECT_OK(redop_set_device(tried.op, device_kind(), device_index()));
        EXPECT_ERROR(redop_set_device(tried.op, device_kind(), 999), REDOP_ERR_NO_DEVICE, "999");
        EXPECT_ERROR(redop_set_device(tried.op, device_kind(), -1), REDOP_ERR_NO_DEVICE, "-1");
        try_placed(&tried, &operands, BOTH_ON_DEVICE, 0, 0);
        EXPECT_OK(redop_set_device(tried.op, REDOP_DEVICE_CPU, 0));
    }
    operands_free(&operands);
    redop_free(&tried.op);
}

#ifdef OPEN_MPI /* MPICH refuses such a call */
TEST(in_may_equal_inout)
{
    for (subject_name name = 0; name < SUBJECTS; name++) {
        subject tried = subject_on_device(name, 0);
        char *values = subject_values(&tried, 99, 1), *expected = subject_values(&tried, 99, 1);
        subject_reference(values, expected, 99, MPI_DATATYPE_NULL, &tried);
        for (int on_device = 0; on_device < 2; on_device++) {
            buffer both = buffer_make(on_device, 0, values, 99 * tried.size);
            combine(tried.op, both.bytes, both.bytes, 99, redop_mpi_type(tried.op));
            buffer_expect(&both, expected, "both");
            buffer_free(&both);
        }
        free(values);
        free(expected);
        redop_free(&tried.op);
    }
}
#endif

/* The datatype leaves these bytes of each element out, so they must keep their values. */
static void leave_out(const subject *tried, struct operands *operands, size_t first, size_t bytes)
{
    for (size_t at = first; at < operands->count * tried->size; at += tried->size)
        memcpy(operands->expected + at, operands->inout + at, bytes);
}

/* The datatype leaves out the last word, so the last element's is not there. */
static void try_short_buffers(subject *tried, size_t count)
{
    MPI_Datatype words, type;
    MPI_Type_contiguous((int)tried->size / 4 - 1, MPI_UINT32_T, &words);
    MPI_Type_create_resized(words, 0, (MPI_Aint)tried->size, &type);
    MPI_Type_commit(&type);
    struct operands operands = operands_make(tried, count);
    leave_out(tried, &operands, tried->size - 4, 4);
    for (int placement = 0; placement < PLACEMENTS; placement++) {
        size_t bytes = count * tried->size - 4;
        buffer in = buffer_make(placement & IN_ON_DEVICE, 0, operands.in, bytes);
        buffer inout = buffer_make(placement & INOUT_ON_DEVICE, 0, operands.inout, bytes);
        combine(tried->op, in.bytes, inout.bytes, count, type);
        buffer_expect(&inout, operands.expected, "inout");
        buffer_free(&in);
        buffer_free(&inout);
    }
    operands_free(&operands);
    MPI_Type_free(&type);
    MPI_Type_free(&words);
}

TEST(bytes_after_the_last_element_are_left_alone)
{
    for (subject_name name = AFFINE; name <= CHAIN; name++) {
        subject tried = subject_on_device(name, 0);
        for (size_t count = 1; count < 4; count++)
            try_short_buffers(&tried, count);
        try_short_buffers(&tried, name == AFFINE ? 200000 : 100);
        redop_free(&tried.op);
    }
}

/* The datatype is an element's last word only, which is all that the first element has. */
TEST(bytes_before_the_first_element_are_left_alone)
{
    subject tried = subject_on_device(AFFINE, 0);
    MPI_Datatype word, type;
    MPI_Type_create_hindexed_block(1, 1, (MPI_Aint[]){8}, MPI_UINT32_T, &word);
    MPI_Type_create_resized(word, 0, 12, &type);
    MPI_Type_commit(&type);
    for (size_t count = 1; count < 5; count++) {
        struct operands operands = operands_make(&tried, count);
        leave_out(&tried, &operands, 0, 8);
        for (int placement = 0; placement < PLACEMENTS; placement++) {
            size_t bytes = count * 12 - 8;
            buffer in = buffer_make(placement & IN_ON_DEVICE, 0, operands.in + 8, bytes);
            buffer inout = buffer_make(placement & INOUT_ON_DEVICE, 8, operands.inout + 8, bytes);
            combine(tried.op, in.bytes - 8, inout.bytes - 8, count, type);
            buffer_expect(&inout, operands.expected + 8, "inout");
            buffer_free(&in);
            buffer_free(&inout);
        }
        operands_free(&operands);
    }
    MPI_Type_free(&type);
    MPI_Type_free(&word);
    redop_free(&tried.op);
}

/* The datatype has an element's first and last words, in either order. */
static void try_a_field_left_out(subject *tried, size_t count, bool reversed)
{
    MPI_Datatype type;
    MPI_Type_create_indexed_block(2, 1, reversed ? (int[]){2, 0} : (int[]){0, 2}, MPI_UINT32_T,
                                  &type);
    MPI_Type_commit(&type);
    struct operands operands = operands_make(tried, count);
    leave_out(tried, &operands, 4, 4);
    for (int placement = 0; placement < PLACEMENTS; placement++) {
        buffer in = buffer_make(placement & IN_ON_DEVICE, 0, operands.in, count * 12);
        buffer inout = buffer_make(placement & INOUT_ON_DEVICE, 0, operands.inout, count * 12);
        combine(tried->op, in.bytes, inout.bytes, count, type);
        buffer_expect(&inout, operands.expected, "inout");
        buffer_free(&in);
        buffer_free(&inout);
    }
    operands_free(&operands);
    MPI_Type_free(&type);
}

TEST(a_field_that_the_datatype_leaves_out_is_kept)
{
    subject tried = subject_on_device(AFFINE, 0);
    for (size_t count = 1; count < 9; count++)
        try_a_field_left_out(&tried, count / 2 + 1, count % 2);
    try_a_field_left_out(&tried, 180000, false);
    redop_free(&tried.op);
}

/* Adds whole arrays of words, whatever the datatype has of them. */
static int add_all(const void *in, void *inout, size_t count, MPI_Datatype type, void *words)
{
    (void)type;
    for (size_t i = 0; i < count * *(const size_t *)words; i++)
        ((unsigned *)inout)[i] += ((const unsigned *)in)[i];
    return 0;
}

/* Seeded masks of the words that the datatype has, so its runs are even, uneven, few and many. */
TEST(staging_stores_only_the_datatypes_bytes)
{
    size_t words = 24;
    uint64_t seed = 5;
    subject values = {.name = BYTE_SUM, .size = 4};
    redop_op *op;
    EXPECT_OK(redop_create(add_all, &words, NULL, 0, &op));
    EXPECT_OK(redop_set_staging(op, device_kind(), device_index()));
    for (size_t round = 0; round < 40; round++) {
        uint64_t mask = (round < 4 ? 0x555555 : harness_random(&seed)) | 0x800001;
        int places[24], present = 0;
        for (int i = 0; i < 24; i++)
            if (mask >> i & 1)
                places[present++] = i;
        MPI_Datatype type;
        MPI_Type_create_indexed_block(present, 1, places, MPI_UNSIGNED, &type);
        MPI_Type_commit(&type);
        size_t count = 1 + round % 4 * (round % 4) * 2, all = count * words;
        unsigned *left = (unsigned *)subject_values(&values, all, 1);
        unsigned *right = (unsigned *)subject_values(&values, all, 2);
        buffer inout = buffer_make(true, 0, right, all * sizeof *right);
        combine(op, left, inout.bytes, count, type);
        for (size_t i = 0; i < all; i++)
            if (mask >> i % words & 1)
                right[i] += left[i];
        buffer_expect(&inout, right, "inout");
        buffer_free(&inout);
        free(left);
        free(right);
        MPI_Type_free(&type);
    }
    redop_free(&op);
}

static void *combine_repeatedly(void *tried)
{
    for (size_t round = 0; round < 10; round++)
        try_everywhere(tried, 50 + round * 999);
    return NULL;
}

TEST(threads_share_an_op)
{
    int level;
    MPI_Query_thread(&level);
    EXPECT(level == MPI_THREAD_MULTIPLE, "run with TEST_THREADS=1");
    subject tried = subject_on_device(AFFINE, 0);
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        EXPECT(pthread_create(&threads[i], NULL, combine_repeatedly, &tried) == 0, "no thread");
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    redop_free(&tried.op);
}

TEST(a_cpu_kernel_stages)
{
    subject tried = subject_on_cpu(CHAIN, 0);
    EXPECT_OK(redop_set_staging(tried.op, device_kind(), device_index()));
    try_everywhere(&tried, 0);
    try_everywhere(&tried, 120000);
    try_short_buffers(&tried, 3);
    redop_free(&tried.op);
}

TEST(a_closure_stages)
{
    subject tried = subject_on_cpu(AFFINE, 0);
    redop_op *kernel_op = tried.op;
    EXPECT_OK(redop_create(subject_reference, &tried, NULL, 0, &tried.op));
    EXPECT_OK(redop_set_mpi_type(tried.op, redop_mpi_type(kernel_op)));
    if (device_kind() != REDOP_DEVICE_CPU)
        EXPECT_ERROR(redop_set_device(tried.op, device_kind(), device_index()), REDOP_ERR_NO_DEVICE,
                     "redop_set_staging");
    EXPECT_OK(redop_set_staging(tried.op, device_kind(), device_index()));
    try_everywhere(&tried, 1);
    try_everywhere(&tried, 200000);
    EXPECT_OK(redop_set_staging(tried.op, REDOP_DEVICE_CPU, 0));
    struct operands operands = operands_make(&tried, 9);
    try_placed(&tried, &operands, 0, 0, 0);
    operands_free(&operands);
    redop_free(&tried.op);
    redop_free(&kernel_op);
}

/* An element is the int before its address and the int after it, with a hole between. */
static int add_neighbours(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)type;
    ptrdiff_t stride = *(const ptrdiff_t *)data;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
        for (int side = -1; side <= 1; side += 2)
            ((unsigned *)inout)[i * stride + side] += ((const unsigned *)in)[i * stride + side];
    return 0;
}

TEST(staging_takes_holes_and_negative_strides)
{
    enum { COUNT = 150000, WORDS = COUNT * 4 - 1 };
    subject words = {.name = BYTE_SUM, .size = 4};
    for (ptrdiff_t stride = -4; stride <= 4; stride += 8) {
        MPI_Datatype pair, type;
        MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){-4, 4}, MPI_UNSIGNED, &pair);
        MPI_Type_create_resized(pair, 0, stride * 4, &type);
        MPI_Type_commit(&type);
        redop_op *op;
        EXPECT_OK(redop_create(add_neighbours, &stride, NULL, REDOP_COMMUTES, &op));
        EXPECT_OK(redop_set_staging(op, device_kind(), device_index()));

        unsigned *left = (unsigned *)subject_values(&words, WORDS, 1);
        unsigned *right = (unsigned *)subject_values(&words, WORDS, 2);
        buffer in = buffer_make(true, 0, left, WORDS * sizeof *left);
        buffer inout = buffer_make(true, 4, right, WORDS * sizeof *right);
        size_t first = (stride > 0 ? 1 : WORDS - 2) * sizeof *left;
        combine(op, in.bytes + first, inout.bytes + first, COUNT, type);
        for (size_t i = 0; i < WORDS; i += 2)
            right[i] += left[i];
        buffer_expect(&inout, right, "inout");

        buffer_free(&in);
        buffer_free(&inout);
        free(left);
        free(right);
        redop_free(&op);
        MPI_Type_free(&type);
        MPI_Type_free(&pair);
    }
}

TEST(devices_are_listed)
{
    int count = 0;
    char name[256] = "", cut[4] = "xxx";
    EXPECT_OK(redop_device_count(device_kind(), &count));
    EXPECT_OK(redop_device_name(device_kind(), count - 1, name, sizeof name));
    EXPECT_OK(redop_device_name(device_kind(), count - 1, cut, 3));
    EXPECT(strlen(name) > 2 && strlen(cut) == 2 && strncmp(name, cut, 2) == 0, "named %s", name);
    EXPECT_ERROR(redop_device_name(device_kind(), count, name, sizeof name), REDOP_ERR_NO_DEVICE,
                 "pass an index from 0");
}

TEST(bad_arguments_are_refused)
{
    subject tried = subject_on_cpu(BLEND, 0);
    int number;
    EXPECT_ERROR(redop_set_device(NULL, device_kind(), 0), REDOP_ERR_ARG, "op is NULL");
    EXPECT_ERROR(redop_set_staging(NULL, device_kind(), 0), REDOP_ERR_ARG, "op is NULL");
    EXPECT_ERROR(redop_set_stream(NULL, NULL), REDOP_ERR_ARG, "op is NULL");
    EXPECT_ERROR(redop_set_device(tried.op, 7, 0), REDOP_ERR_ARG, "unknown device kind 7");
    EXPECT_ERROR(redop_set_stream(tried.op, &number), REDOP_ERR_ARG, "no CUDA device");
    EXPECT_ERROR(redop_device_count(7, &number), REDOP_ERR_ARG, "unknown device kind 7");
    EXPECT_ERROR(redop_device_count(device_kind(), NULL), REDOP_ERR_ARG, "count is NULL");
    EXPECT_ERROR(redop_device_name(device_kind(), 0, NULL, 9), REDOP_ERR_ARG, "name is NULL");
    EXPECT_ERROR(redop_pick_device(device_kind(), MPI_COMM_NULL, &number), REDOP_ERR_ARG, "comm");
    EXPECT_ERROR(redop_pick_device(device_kind(), MPI_COMM_SELF, NULL), REDOP_ERR_ARG, "index");
    EXPECT_ERROR(redop_register_memory(&number, 4, REDOP_DEVICE_CPU, 0), REDOP_ERR_ARG, "_MIC");
    EXPECT_ERROR(redop_unregister_memory(&number), REDOP_ERR_ARG, "not the start");
    if (device_kind() != REDOP_DEVICE_CPU) {
        EXPECT_OK(redop_set_device(tried.op, device_kind(), device_index()));
        EXPECT_ERROR(redop_set_staging(tried.op, device_kind(), device_index()), REDOP_ERR_ARG,
                     "REDOP_DEVICE_CPU first");
        EXPECT_OK(redop_set_staging(tried.op, REDOP_DEVICE_CPU, 0));
        try_everywhere(&tried, 5);
    }
    redop_free(&tried.op);
}
