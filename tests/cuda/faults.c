/* Errors that the stand-in injects. It fails the program at exit if any of them leaks. The tests
 * run in order: the first two need a process that has no context yet, and the last ends it. */
#include "gpu.h"

#include <stdlib.h>

enum { COUNT = 64 };

static void expect_no_context_current(void)
{
    CUcontext current;
    CU(cuCtxGetCurrent(&current));
    ck_assert_ptr_null(current);
}

TEST(listing_and_refusals_create_no_context)
{
    int count;
    char name[32];
    EXPECT_OK(redop_device_count(REDOP_DEVICE_CUDA, &count));
    EXPECT_OK(redop_device_name(REDOP_DEVICE_CUDA, 1, name, sizeof name));
    ck_assert_int_eq(count, 2);
    ck_assert_str_eq(name, "CUDA stand-in 1");

    redop_op *op;
    redop_kernel broken = *twice_plus_kernel;
    broken.text = "this is not C";
    EXPECT_OK(redop_create_kernel(&broken, NULL, 0, &op));
    EXPECT_ERROR(redop_set_device(op, REDOP_DEVICE_CUDA, 2), REDOP_ERR_NO_DEVICE, "index 2");
    EXPECT_ERROR(redop_set_device(op, REDOP_DEVICE_CUDA, -1), REDOP_ERR_NO_DEVICE, "index -1");
    EXPECT_ERROR(redop_set_staging(op, REDOP_DEVICE_CUDA, 2), REDOP_ERR_NO_DEVICE, "index 2");
    EXPECT_ERROR(redop_set_device(op, REDOP_DEVICE_CUDA, 0), REDOP_ERR_COMPILE, "twice_plus");
    EXPECT_OK(redop_free(&op));
    ck_assert_int_eq(standin_calls("cuDevicePrimaryCtxRetain"), 0);
}

TEST(any_call_of_the_set_up_may_fail)
{
    redop_op *op;
    EXPECT_OK(redop_create_kernel(twice_plus_kernel, NULL, 0, &op));
    static const char *const calls[] = {
        "cuDeviceGet",      "cuDeviceGetAttribute", "cuDevicePrimaryCtxRetain", "cuCtxGetId",
        "cuCtxPushCurrent", "cuModuleLoadData",     "cuModuleGetFunction"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        standin_fail(calls[i], 0, CUDA_ERROR_UNKNOWN);
        EXPECT_ERROR(redop_set_device(op, REDOP_DEVICE_CUDA, 0), REDOP_ERR_DEVICE, calls[i]);
        ck_assert_ptr_null(op->binding);
        expect_no_context_current();
    }
    standin_fail("cuModuleLoadData", 0, CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_ERROR(redop_set_device(op, REDOP_DEVICE_CUDA, 0), REDOP_ERR_NO_MEMORY, "out of memory");
    standin_fail("cuModuleLoadData", 0, 12345);
    EXPECT_ERROR(redop_set_device(op, REDOP_DEVICE_CUDA, 0), REDOP_ERR_DEVICE, "CUDA error 12345");
    ck_assert_int_eq(standin_live(), 1);
    EXPECT_OK(redop_set_device(op, REDOP_DEVICE_CUDA, 0));
    EXPECT_OK(redop_free(&op));
}

TEST(a_kernel_is_loaded_once_for_each_device)
{
    long loads = standin_calls("cuModuleLoadData");
    for (int i = 0; i < 6; i++) {
        redop_op *op = gpu_op(twice_plus_kernel, sizeof(int32_t), NULL);
        EXPECT_OK(redop_set_device(op, REDOP_DEVICE_CUDA, i % 2));
        EXPECT_OK(redop_free(&op));
    }
    ck_assert_int_eq(standin_calls("cuModuleLoadData"), loads + 1);
}

/* Whether it worked. If it says so, the result is right. */
static bool try_combine(redop_op *op, const char *function, int after, int code)
{
    int32_t in[COUNT] = {[COUNT - 1] = 5}, inout[COUNT] = {[COUNT - 1] = 1};
    standin_fail(function, after, code);
    int status = redop_reduce_local(in, inout, COUNT, MPI_INT32_T, op);
    standin_fail(NULL, 0, 0);
    expect_no_context_current();
    if (status)
        ck_assert_int_eq(status, REDOP_ERR_DEVICE);
    else
        ck_assert_int_eq(inout[COUNT - 1], 11);
    return !status;
}

TEST(any_call_of_a_reduction_may_fail)
{
    redop_op *op = gpu_op(twice_plus_kernel, sizeof(int32_t), NULL);
    ck_assert(!try_combine(op, "cuMemAlloc", 0, CUDA_ERROR_UNKNOWN));
    ck_assert_ptr_nonnull(strstr(redop_last_error(), "bytes of device memory"));
    ck_assert(!try_combine(op, "cuCtxSynchronize", 0, CUDA_ERROR_LAUNCH_FAILED));
    ck_assert(!try_combine(op, "cuLaunchKernel", 0, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES));
    ck_assert_ptr_nonnull(strstr(redop_last_error(), "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"));
    ck_assert(!try_combine(op, "cuStreamSynchronize", 0, CUDA_ERROR_LAUNCH_FAILED));
    ck_assert_ptr_nonnull(strstr(redop_last_error(), "CUDA_ERROR_LAUNCH_FAILED"));

    /* A copy that is refused at any length is an error, and not tried for ever. */
    setenv("STANDIN_FAIL", "cuMemcpyAsync:1", 1);
    ck_assert(!try_combine(op, NULL, 0, CUDA_SUCCESS));
    ck_assert_ptr_nonnull(strstr(redop_last_error(), "cuMemcpyAsync failed"));
    unsetenv("STANDIN_FAIL");

    int failures = 0;
    for (int after = 0; after < 30; after++) {
        failures += !try_combine(op, NULL, after, CUDA_ERROR_UNKNOWN);
        ck_assert(try_combine(op, NULL, 0, CUDA_SUCCESS));
    }
    ck_assert_int_ge(failures, 5);
    ck_assert_int_lt(failures, 30);
    EXPECT_OK(redop_free(&op));
}

/* MPI_Finalize follows, and the stand-in ends a process that frees what a reset destroyed. */
TEST(a_reset_context_is_reported_and_then_left_alone)
{
    redop_op *op = gpu_op(twice_plus_kernel, sizeof(int32_t), NULL);
    ck_assert(try_combine(op, NULL, 0, CUDA_SUCCESS));
    CU(cuDevicePrimaryCtxReset(0));
    ck_assert(!try_combine(op, NULL, 0, CUDA_SUCCESS));
    CUcontext revived;
    CU(cuDevicePrimaryCtxRetain(&revived, 0));
    ck_assert(!try_combine(op, NULL, 0, CUDA_SUCCESS));
    ck_assert_ptr_nonnull(strstr(redop_last_error(), "was reset"));
    EXPECT_OK(redop_free(&op));
    CU(cuDevicePrimaryCtxRelease(0));
}
