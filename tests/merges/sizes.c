/* Very long values, and the memory that a merge takes. */
#include "common.h"

#include <malloc.h>
#include <stdio.h>

enum { MARK_DISTANCE = 999983 };

/* The result is the right operand's size, and the sum of its marks. */
static int sum_marks(const void *left, size_t left_size, const void *right, size_t right_size,
                     redop_output *out, void *data)
{
    (void)left, (void)left_size, (void)data;
    uint64_t *to;
    if (redop_output_resize(out, 2 * sizeof *to, &to))
        return 1;
    to[0] = right_size;
    to[1] = 0;
    for (size_t i = 0; i < right_size; i += MARK_DISTANCE)
        to[1] += i * ((const unsigned char *)right)[i];
    return 0;
}

TEST(a_value_may_pass_2_gib)
{
    uint64_t expected[] = {(UINT64_C(1) << 31) + 3 * (uint64_t)MARK_DISTANCE, 0};
    unsigned char *value = calloc(expected[0], 1);
    ck_assert(value);
    for (size_t i = 0; i < expected[0]; i += MARK_DISTANCE) {
        value[i] = (unsigned char)(1 + i % 251);
        expected[1] += i * value[i];
    }
    redop_op *op;
    EXPECT_OK(redop_create_merge(sum_marks, NULL, NULL, 0, &op));
    for (int path = 0; path < 2; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, merge_paths[path]);
        expect_merged(value, world_rank ? expected[0] : 0, op, -1, comm, expected, sizeof expected);
        MPI_Comm_free(&comm);
    }
    redop_free(&op);
    free(value);
}

static size_t peak_bytes(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256] = "";
    while (status && fgets(line, sizeof line, status) && strncmp(line, "VmHWM:", 6) != 0)
        continue;
    ck_assert(status && fclose(status) == 0);
    return strtoul(line + 6, NULL, 10) << 10;
}

/* It counts the peers' shared memory that this rank has read, too. */
static void expect_peak(const void *send, size_t size, redop_op *op, size_t result_size,
                        size_t times)
{
    for (int path = 0; path < 3; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, merge_paths[path]);
        malloc_trim(0);
        FILE *reset = fopen("/proc/self/clear_refs", "w");
        ck_assert(reset && fputs("5", reset) >= 0 && fclose(reset) == 0);
        size_t before = peak_bytes(), got;
        void *result;
        EXPECT_OK(redop_allreducev(send, size, &result, &got, op, comm));
        ck_assert_uint_eq(got, result_size);
        size_t peak = peak_bytes() - before;
        EXPECT(peak >= result_size / 2 && peak <= times * result_size, "path %d took %.1f results",
               path, (double)peak / (double)result_size);
        free(result);
        MPI_Comm_free(&comm);
    }
    redop_free(&op);
}

TEST(peak_memory_is_a_few_results)
{
    enum { COUNT = 2 << 20 };
    int64_t *ids = multiples_of(2, COUNT);
    size_t bytes = COUNT * sizeof *ids, share = bytes / (size_t)world_size;
    redop_op *op;
    EXPECT_OK(redop_create_union(REDOP_TYPE_INT64, &op));
    expect_peak(ids, bytes, op, bytes, 2);
    EXPECT_OK(redop_create_merge(concatenate, NULL, NULL, 0, &op));
    expect_peak(ids, share, op, share * (size_t)world_size, 5);
    free(ids);
}
