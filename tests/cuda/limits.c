/* What redop takes of a card is bounded, and a card with nothing to spare still gives results. */
#include "gpu.h"

#include <redop/kernel.h>
#include <stdlib.h>

/* clang-format off */
REDOP_KERNEL(table,
    typedef struct { int64_t cells[130]; } table_elem;
    typedef void table_state;

    static inline table_elem table_combine(table_elem a, table_elem b, const table_state *s)
    {
        a.cells[b.cells[0] & 127] += 1;
        b.cells[a.cells[2] & 127] += a.cells[1];
        return b;
    }
)

REDOP_KERNEL(minus,
    typedef int32_t minus_elem;
    typedef void minus_state;

    static inline int32_t minus_combine(int32_t a, int32_t b, const minus_state *s)
    {
        return a - b;
    }
)
/* clang-format on */

static void try_without(const char *failure, bool on_device, int32_t count)
{
    redop_op *op = gpu_op(twice_plus_kernel, sizeof(int32_t), NULL);
    size_t bytes = (size_t)count * sizeof(int32_t);
    int32_t *in = malloc(bytes), *inout = malloc(bytes);
    EXPECT(in && inout, "no memory");
    for (int32_t i = 0; i < count; i++)
        in[i] = inout[i] = i;
    char *device = gpu_allocate(bytes);
    gpu_write(device, inout, bytes);
    setenv("STANDIN_FAIL", failure, 1);
    EXPECT_OK(redop_reduce_local(in, on_device ? device : (char *)inout, count, MPI_INT32_T, op));
    unsetenv("STANDIN_FAIL");
    if (on_device)
        gpu_read(inout, device, bytes);
    for (int32_t i = 0; i < count; i++)
        EXPECT(inout[i] == 3 * i, "with %s, element %d is %d", failure, i, inout[i]);
    gpu_free(device);
    free(in);
    free(inout);
    EXPECT_OK(redop_free(&op));
}

/* In this order, so that no buffer or queue of the failing kind is left from before. */
TEST(a_combine_needs_no_free_memory)
{
    static const char *const failures[] = {"cuMemAlloc:2", "cuStreamCreate:2", "cuLaunchKernel:2"};
    gpu_begin();
    try_without("cuMemHostAlloc:2", true, 700000);
    for (size_t i = 0; i < sizeof failures / sizeof *failures; i++) {
        try_without(failures[i], false, 100);
        try_without(failures[i], true, 1700000);
    }
    gpu_end();
}

TEST(a_kernel_with_a_large_stack_is_never_loaded)
{
    gpu_begin();
    table_elem in = {{0, 5, 100}}, inout = {{[100] = 2}};
    char *device = gpu_allocate(sizeof inout);
    gpu_write(device, &inout, sizeof inout);
    long loads = standin_calls("cuModuleLoadData");
    for (int32_t round = 1; round <= 2; round++) {
        redop_op *op = gpu_op(&table, sizeof inout, NULL);
        EXPECT_OK(redop_reduce_local(&in, device, 1, redop_mpi_type(op), op));
        gpu_read(&inout, device, sizeof inout);
        ck_assert_int_eq(inout.cells[100], 2 + 5 * round);
        EXPECT_OK(redop_free(&op));
    }
    ck_assert_int_eq(standin_calls("cuModuleLoadData"), loads);
    gpu_free(device);
    gpu_end();
}

/* A kernel is loaded for each device, so two make many. */
TEST(only_kernels_in_use_and_a_few_more_stay_loaded)
{
    int devices;
    EXPECT_OK(redop_device_count(REDOP_DEVICE_CUDA, &devices));
    ck_assert_int_eq(devices, 16);
    redop_op *kept = gpu_op(&minus, sizeof(int32_t), NULL);
    for (int i = 0; i < 2; i++) {
        redop_op *op = gpu_op(i ? &minus : twice_plus_kernel, sizeof(int32_t), NULL);
        for (int index = 0; index < devices; index++)
            EXPECT_OK(redop_set_device(op, REDOP_DEVICE_CUDA, index));
        EXPECT_OK(redop_set_device(op, REDOP_DEVICE_CPU, 0));
        EXPECT_OK(redop_free(&op));
    }
    ck_assert_int_le(standin_calls("cuModuleLoadData") - standin_calls("cuModuleUnload"), 2 + 16);

    int32_t in = 7, inout = 2;
    EXPECT_OK(redop_reduce_local(&in, &inout, 1, MPI_INT32_T, kept));
    ck_assert_int_eq(inout, 5);
    long loads = standin_calls("cuModuleLoadData");
    EXPECT_OK(redop_set_device(kept, REDOP_DEVICE_CUDA, devices - 2));
    ck_assert_int_eq(standin_calls("cuModuleLoadData"), loads);
    EXPECT_OK(redop_free(&kept));
}
