/* MPI's progress while the device is busy. Rank 0's queued work cannot end until a message from
 * rank 1 has arrived, which needs rank 0's MPI to run. */
#include "gpu.h"

enum { MESSAGE_BYTES = 1 << 20 };

static volatile char message[MESSAGE_BYTES];

static int has_arrived(void)
{
    return message[MESSAGE_BYTES - 1];
}

static void try_wait(bool named)
{
    gpu_begin();
    redop_op *op = gpu_op(twice_plus_kernel, sizeof(int32_t), NULL);
    const rdp_backend *cuda = op->binding->backend;
    char *device = gpu_allocate(1), value = 0;
    void *stream;
    EXPECT_OK(cuda->queue_create(0, &stream));
    message[MESSAGE_BYTES - 1] = (char)world_rank;
    if (world_rank == 0) {
        MPI_Request requests[2];
        MPI_Irecv((void *)message, MESSAGE_BYTES, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(NULL, 0, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &requests[1]);
        CU(cuMemsetD8Async(ADDRESS(device), 7, 1, stream));
        standin_gate(has_arrived);
        EXPECT_OK(named ? cuda->wait(0, stream) : cuda->await_writers(0, device, device));
        standin_gate(NULL);
        gpu_read(&value, device, 1);
        ck_assert_int_eq(value, 7);
        MPI_Waitall(2, requests, (MPI_Status[2]){{0}});
    } else {
        MPI_Recv(NULL, 0, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send((void *)message, MESSAGE_BYTES, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    }
    cuda->queue_destroy(0, stream);
    gpu_free(device);
    EXPECT_OK(redop_free(&op));
    gpu_end();
}

TEST(a_wait_for_a_stream_drives_mpi)
{
    try_wait(true);
}

TEST(a_wait_for_all_writers_drives_mpi)
{
    try_wait(false);
}

TEST(so_it_does_on_a_driver_with_no_event_for_a_context)
{
    standin_fail("cuCtxRecordEvent", 0, CUDA_ERROR_NOT_SUPPORTED);
    try_wait(false);
    standin_fail(NULL, 0, 0);
}

static long polls(void)
{
    return standin_calls("cuStreamQuery") + standin_calls("cuEventQuery");
}

/* MPICH holds its lock there. */
TEST(an_op_that_mpi_calls_stays_out_of_mpi)
{
    redop_op *op = gpu_op(twice_plus_kernel, sizeof(int32_t), NULL);
    int32_t mine = world_rank + 3, total = 0;
    long before = polls();
    MPI_Allreduce(&mine, &total, 1, MPI_INT32_T, redop_mpi_op(op), MPI_COMM_WORLD);
    ck_assert_int_eq(total, 10);
    ck_assert_int_eq(polls(), before);
    EXPECT_OK(redop_free(&op));
}

static long waits_for_contexts(void)
{
    return standin_calls("cuCtxSynchronize") + standin_calls("cuCtxRecordEvent");
}

TEST(a_named_stream_is_all_that_is_waited_for)
{
    redop_op *op = gpu_op(twice_plus_kernel, sizeof(int32_t), NULL);
    CUstream streams[] = {CU_STREAM_LEGACY, CU_STREAM_PER_THREAD, NULL};
    for (size_t i = 0; i < sizeof streams / sizeof *streams; i++) {
        int32_t in = 1, inout = 1;
        long before = waits_for_contexts();
        EXPECT_OK(redop_set_stream(op, streams[i]));
        EXPECT_OK(redop_reduce_local(&in, &inout, 1, MPI_INT32_T, op));
        ck_assert_int_eq(waits_for_contexts() - before, streams[i] ? 0 : 1);
    }
    EXPECT_OK(redop_free(&op));
}
