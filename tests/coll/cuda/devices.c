/* The collectives on CUDA memory, down every path, and what happens when a device fails. */
#include "../best_kernel.h"
#include "aware_mpi.h"
#include "trial.h"

#include <cuda.h>
#include <redop/kernel.h>
#include <standin.h>
#include <stdlib.h>

enum placement {
    ALL_ON_DEVICE,
    MANAGED,
    SOME_ON_HOST,
    SOME_OPS_ON_CPU,
    STAGED,
    ALL_ON_HOST,
    PLACEMENTS
};

struct device_trial {
    enum collective collective;
    enum op_kind op;
    enum placement placement;
    size_t count, maps;
    int root;
    bool in_place;
};

static int device_index;

static void use_device(void)
{
    static CUcontext context;
    if (context)
        return;
    if (redop_pick_device(REDOP_DEVICE_CUDA, MPI_COMM_WORLD, &device_index))
        harness_skip(redop_last_error());
    CUdevice device;
    ck_assert(cuInit(0) == CUDA_SUCCESS && cuDeviceGet(&device, device_index) == CUDA_SUCCESS);
    ck_assert(cuDevicePrimaryCtxRetain(&context, device) == CUDA_SUCCESS);
    ck_assert(cuCtxSetCurrent(context) == CUDA_SUCCESS);
}

static void *upload(const uint32_t *words, size_t count, bool on_device, bool managed)
{
    CUdeviceptr address;
    if (!on_device)
        return memcpy(malloc(4 * count + !count), words, 4 * count);
    EXPECT((managed ? cuMemAllocManaged(&address, 4 * count + !count, CU_MEM_ATTACH_GLOBAL)
                    : cuMemAlloc(&address, 4 * count + !count)) == CUDA_SUCCESS &&
               cuMemcpyHtoD(address, words, 4 * count) == CUDA_SUCCESS,
           "no device memory");
    return (void *)(uintptr_t)address;
}

static void download_and_free(uint32_t *words, void *buffer, size_t count, bool on_device)
{
    if (on_device) {
        EXPECT(cuMemcpyDtoH(words, (uintptr_t)buffer, 4 * count) == CUDA_SUCCESS &&
                   cuMemFree((uintptr_t)buffer) == CUDA_SUCCESS,
               "lost device memory");
    } else {
        memcpy(words, buffer, 4 * count);
        free(buffer);
    }
}

/* Checks the result unless there is an error. `failing` names a driver call that fails on rank 1,
 * after `after` that succeed. */
static int run(const struct device_trial *trial, MPI_Comm comm, const char *failing, int after)
{
    MPI_Datatype type;
    redop_op *op = trial_make_op(trial->op, trial->maps, &type);
    bool on_cpu = trial->placement == SOME_OPS_ON_CPU && world_rank % 2;
    bool mixed = trial->placement == SOME_ON_HOST, managed = trial->placement == MANAGED;
    bool on_host = on_cpu || trial->placement == ALL_ON_HOST;
    bool send_on_device = !on_host && !(mixed && world_rank % 3 == 1);
    bool recv_on_device = !on_host && !(mixed && world_rank % 2 == 0);
    if (trial->placement == STAGED)
        EXPECT_OK(redop_set_staging(op, REDOP_DEVICE_CUDA, device_index));
    else if (!on_cpu)
        EXPECT_OK(redop_set_device(op, REDOP_DEVICE_CUDA, device_index));

    struct share share = trial_share(trial->collective, trial->count, trial->root, comm);
    size_t each = trial->op == AFFINE_POINTER_KERNEL ? 2 * trial->maps : 2;
    size_t words = share.outputs * each, inputs = share.inputs * each;
    uint32_t *input = malloc(8 * inputs + 1), *seen = input + inputs;
    for (size_t i = 0; i < inputs; i++)
        input[i] = trial_input(4, world_rank, i);
    bool in_place = trial->in_place && share.may_be_in_place;
    void *send = upload(input, inputs, send_on_device, managed);
    void *recv = upload(input, in_place ? inputs : words, recv_on_device, managed);

    if (failing && world_rank == 1)
        standin_fail(failing, after, CUDA_ERROR_OUT_OF_MEMORY);
    int status = trial_call(trial->collective, in_place ? MPI_IN_PLACE : send, recv,
                            (MPI_Count)trial->count, type, op, trial->root, comm);
    if (failing)
        standin_fail(NULL, 0, 0);

    download_and_free(seen, send, inputs, send_on_device);
    EXPECT(memcmp(seen, input, 4 * inputs) == 0, "send was written");
    download_and_free(seen, recv, words, recv_on_device);
    trial_reference(trial->op, 4, share.ranks, share.first * each, words, input);
    EXPECT(status || memcmp(seen, input, 4 * words) == 0,
           "wrong result: collective %d, op %d, placement %d, count %zu", trial->collective,
           trial->op, trial->placement, trial->count);
    free(input);
    trial_free_op(op);
    return status;
}

static const char *const layouts[] = {"", "REDOP_NODE_SIZE=1", "REDOP_NODE_SIZE=2"};

TEST(device_buffers_reduce_down_every_path)
{
    use_device();
    uint64_t seed = 11;
    for (int layout = 0; layout < 3; layout++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, layouts[layout]);
        for (int i = 0; i < COLLECTIVE_COUNT * PLACEMENTS; i++) {
            struct device_trial trial = {.collective = i / PLACEMENTS,
                                         .placement = (i + layout + i / PLACEMENTS) % PLACEMENTS,
                                         .op = i % 2 ? AFFINE_KERNEL : AFFINE_POINTER_KERNEL};
            if (trial.placement == STAGED && i % 2)
                trial.op = harness_random(&seed) % 2 ? AFFINE_CLOSURE : AFFINE_MPI_OP;
            /* The largest elements go through the MPI's own collective. */
            trial.maps = i % 2 ? 1 : harness_random(&seed) % 6 ? 3 : 8200;
            size_t most = ((size_t)200000 >> harness_random(&seed) % 3 * 5) / trial.maps /
                          (size_t)(is_scatter(trial.collective) ? world_size : 1);
            trial.count = 1 + most / 2 + harness_random(&seed) % (1 + most / 2);
            trial.root = (int)(harness_random(&seed) % (uint64_t)world_size);
            trial.in_place = harness_random(&seed) % 3 == 0;
            EXPECT_OK(run(&trial, comm, NULL, 0));
        }
        MPI_Comm_free(&comm);
    }
}

TEST(on_a_node_the_data_stays_on_the_devices)
{
    use_device();
    MPI_Comm comm = comm_with(MPI_COMM_WORLD, "");
    long imports = standin_calls ? standin_calls("cuIpcOpenMemHandle") : 0;
    long downloads = standin_calls ? standin_calls("cuMemcpyDtoHAsync") : 0;
    /* On two ranks, more than a slot holds at once. */
    size_t count = world_size == 2 ? 4200000 : 5000;
    for (int i = 0; i < 2; i++, count = 2000)
        EXPECT_OK(
            run(&(struct device_trial){ALLREDUCE, AFFINE_KERNEL, ALL_ON_DEVICE, count, 1, 0, true},
                comm, NULL, 0));
    if (standin_calls) {
        ck_assert_int_eq(standin_calls("cuIpcOpenMemHandle") - imports, world_size - 1);
        ck_assert_int_eq(standin_calls("cuMemcpyDtoHAsync"), downloads);
    }
    MPI_Comm_free(&comm);
}

TEST(a_cuda_aware_mpi_is_given_device_pointers)
{
    use_device();
    setenv("REDOP_CUDA_AWARE_MPI", "1", 1);
    for (int layout = 1; layout < 3; layout++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, layouts[layout]);
        for (int i = 0; i < 2 * COLLECTIVE_COUNT; i++) {
            struct device_trial trial = {.collective = i / 2,
                                         .op = i % 2 ? AFFINE_KERNEL : AFFINE_POINTER_KERNEL,
                                         .count = is_scatter(i / 2) ? 13000 : 160000,
                                         .maps = 1};
            EXPECT_OK(run(&trial, comm, NULL, 0));
        }
        MPI_Comm_free(&comm);
    }
    unsetenv("REDOP_CUDA_AWARE_MPI");
    ck_assert(world_size == 1 || aware_mpi_device_messages > 0);
}

#define NEED_INJECTION()                                                                           \
    do {                                                                                           \
        use_device();                                                                              \
        if (!standin_fail || world_size < 2)                                                       \
            SKIP("failures are injected by the stand-in driver, on rank 1");                       \
    } while (0)

TEST(a_device_with_no_room_is_staged)
{
    NEED_INJECTION();
    struct device_trial trial = {REDUCE, AFFINE_KERNEL, ALL_ON_DEVICE, 5000, 1, 0, false};
    for (int after = 0; after < 2; after++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, "");
        EXPECT_OK(run(&trial, comm, "cuMemAlloc", after));
        EXPECT_OK(run(&trial, comm, NULL, 0));
        MPI_Comm_free(&comm);
    }
}

TEST(memory_that_cannot_be_shared_is_staged)
{
    NEED_INJECTION();
    struct device_trial trial = {ALLREDUCE, AFFINE_KERNEL, ALL_ON_DEVICE, 5000, 1, 0, false};
    for (int i = 0; i < 2; i++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, "");
        EXPECT_OK(run(&trial, comm, i ? "cuIpcGetMemHandle" : "cuIpcOpenMemHandle", 0));
        EXPECT_OK(run(&trial, comm, NULL, 0));
        MPI_Comm_free(&comm);
    }
}

TEST(a_device_failure_hangs_nobody_and_spoils_nothing_quietly)
{
    NEED_INJECTION();
    static const char *const calls[] = {"cuLaunchKernel", "cuStreamSynchronize",
                                        "cuPointerGetAttributes", "cuMemcpyDtoHAsync"};
    for (int layout = 0; layout < 3; layout++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, layouts[layout]);
        int errors = 0;
        for (int i = 0; i < 24; i++) {
            struct device_trial trial = {i % 3, AFFINE_KERNEL, ALL_ON_DEVICE, 3000, 1, 0, false};
            errors += run(&trial, comm, calls[i % 4], i / 8) != REDOP_SUCCESS;
        }
        ck_assert_int_gt(errors, 0);
        MPI_Comm_free(&comm);
    }
}

TEST(communicators_give_their_device_memory_back)
{
    NEED_INJECTION();
    struct device_trial trial = {ALLREDUCE, AFFINE_KERNEL, ALL_ON_DEVICE, 2000, 1, 0, false};
    long live = standin_live();
    for (int i = 0; i < 12; i++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, "");
        EXPECT_OK(run(&trial, comm, NULL, 0));
        MPI_Comm_free(&comm);
    }
    /* The last one's buffer may still be waiting for a peer to close it. */
    ck_assert_int_le(standin_live(), live + 1);
}

typedef struct {
    double value;
    int where, hole;
} pair;

TEST(padded_elements_stay_on_the_device)
{
    NEED_INJECTION();
    enum { COUNT = 40000, WORDS = COUNT * sizeof(pair) / 4 };
    static pair pairs[COUNT];
    for (int i = 0; i < COUNT; i++)
        pairs[i] = (pair){i % world_size == world_rank, world_rank, -1 - world_rank};
    void *buffer = upload((uint32_t *)pairs, WORDS, true, false);
    redop_op *op;
    EXPECT_OK(redop_create_kernel(&best, NULL, 0, &op));
    EXPECT_OK(redop_set_device(op, REDOP_DEVICE_CUDA, device_index));
    MPI_Comm comm = comm_with(MPI_COMM_WORLD, "");
    long downloads = standin_calls("cuMemcpyDtoHAsync"), launches = standin_calls("cuLaunchKernel");
    EXPECT_OK(redop_allreduce(MPI_IN_PLACE, buffer, COUNT, MPI_DOUBLE_INT, op, comm));
    ck_assert_int_eq(standin_calls("cuMemcpyDtoHAsync"), downloads);
    ck_assert_int_eq(standin_calls("cuLaunchKernel") - launches, 1);
    download_and_free((uint32_t *)pairs, buffer, WORDS, true);
    for (int i = 0; i < COUNT; i++)
        EXPECT(pairs[i].value == 1 && pairs[i].where == i % world_size &&
                   pairs[i].hole == -1 - world_rank,
               "wrong pair %d", i);
    MPI_Comm_free(&comm);
    redop_free(&op);
}

TEST(host_operands_reach_the_device_in_large_pieces)
{
    NEED_INJECTION();
    enum { MEBIBYTES = 4 };
    struct device_trial trial = {ALLREDUCE, AFFINE_KERNEL, ALL_ON_HOST, MEBIBYTES << 17, 1,
                                 0,         false};
    MPI_Comm comm = comm_with(MPI_COMM_WORLD, "");
    long uploads = standin_calls("cuMemcpyHtoDAsync"), launches = standin_calls("cuLaunchKernel");
    EXPECT_OK(run(&trial, comm, NULL, 0));
    ck_assert_int_le(standin_calls("cuMemcpyHtoDAsync") - uploads, MEBIBYTES / 2 + world_size);
    ck_assert_int_eq(standin_calls("cuLaunchKernel") - launches, 1);
    MPI_Comm_free(&comm);
}
