/* The back end's use of the driver: contexts, streams, kinds of memory, and IPC. */
#include "gpu.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000, BYTES = COUNT * sizeof(int32_t) };

static redop_op *op;
static const rdp_backend *cuda;

static void begin(void)
{
    gpu_begin();
    op = gpu_op(twice_plus_kernel, sizeof(int32_t), NULL);
    cuda = op->binding->backend;
}

static void end(void)
{
    EXPECT_OK(redop_free(&op));
    gpu_end();
}

static void write_multiples(void *device, int32_t factor)
{
    int32_t values[COUNT];
    for (int32_t i = 0; i < COUNT; i++)
        values[i] = factor * i;
    gpu_write(device, values, BYTES);
}

static void expect_host_multiples(const int32_t *values, int32_t factor)
{
    for (int32_t i = 0; i < COUNT; i++)
        EXPECT(values[i] == factor * i, "element %d is %d, not %d", i, values[i], factor * i);
}

static void expect_multiples(const void *device, int32_t factor)
{
    int32_t values[COUNT];
    gpu_read(values, device, BYTES);
    expect_host_multiples(values, factor);
}

static void combine(const void *in, void *inout)
{
    EXPECT_OK(redop_reduce_local(in, inout, COUNT, MPI_INT32_T, op));
}

static void expect_space(const void *pointer, rdp_space expected)
{
    rdp_space space;
    EXPECT_OK(cuda->locate(0, pointer, BYTES, &space));
    ck_assert_int_eq(space, expected);
}

static void *combine_on_the_host(void *unused)
{
    int32_t in[COUNT] = {[7] = 5}, inout[COUNT] = {[7] = 1};
    combine(in, inout);
    EXPECT(inout[7] == 11, "the result is %d", inout[7]);
    CUcontext current;
    CU(cuCtxGetCurrent(&current));
    (void)unused;
    return current;
}

TEST(the_callers_context_is_restored)
{
    begin();
    CUcontext primary, popped;
    CU(cuCtxGetCurrent(&primary));
    ck_assert_ptr_eq(combine_on_the_host(NULL), primary);
    CU(cuCtxPopCurrent(&popped));
    ck_assert_ptr_null(combine_on_the_host(NULL));

    int devices;
    CU(cuDeviceGetCount(&devices));
    if (devices > 1) {
        CUcontext other;
        CU(cuDevicePrimaryCtxRetain(&other, 1));
        CU(cuCtxPushCurrent(other));
        ck_assert_ptr_eq(combine_on_the_host(NULL), other);
        char *foreign = gpu_allocate(BYTES);
        EXPECT_ERROR(redop_reduce_local(foreign, foreign + 8, 1, MPI_INT32_T, op), REDOP_ERR_ARG,
                     "memory of CUDA device 1, but the op is set to device 0");
        gpu_free(foreign);
        CU(cuCtxPopCurrent(&popped));
        ck_assert_ptr_eq(popped, other);
        CU(cuDevicePrimaryCtxRelease(1));
    }
    CU(cuCtxPushCurrent(primary));

    pthread_t thread;
    void *left_current;
    ck_assert_int_eq(pthread_create(&thread, NULL, combine_on_the_host, NULL), 0);
    pthread_join(thread, &left_current);
    ck_assert_ptr_null(left_current);
    end();
}

TEST(work_follows_the_callers_stream)
{
    begin();
    CUstream own;
    CU(cuStreamCreate(&own, CU_STREAM_NON_BLOCKING));
    char *in = gpu_allocate(BYTES), *inout = gpu_allocate(BYTES), *late = gpu_allocate(BYTES);
    CUstream streams[] = {own, NULL, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};
    for (size_t i = 0; i < sizeof streams / sizeof *streams; i++) {
        write_multiples(in, 0);
        write_multiples(inout, 1);
        write_multiples(late, 3);
        EXPECT_OK(redop_set_stream(op, streams[i]));
        CU(cuMemcpyDtoDAsync(ADDRESS(in), ADDRESS(late), BYTES, streams[i]));
        combine(in, inout);
        expect_multiples(inout, 7);
    }
    gpu_free(in);
    gpu_free(inout);
    gpu_free(late);
    CU(cuStreamDestroy(own));
    end();
}

typedef enum producer {
    NON_BLOCKING_STREAM,
    CURRENT_CONTEXT,
    OWNING_CONTEXT,
    ANOTHER_GPU,
    PRODUCERS
} producer;

static CUcontext push_producer(producer who)
{
    CUcontext context;
    if (who == CURRENT_CONTEXT || who == OWNING_CONTEXT) {
#if CUDA_VERSION >= 13000
        CU(cuCtxCreate(&context, NULL, 0, 0));
#else
        CU(cuCtxCreate(&context, 0, 0));
#endif
    } else {
        CU(cuDevicePrimaryCtxRetain(&context, who == ANOTHER_GPU));
        CU(cuCtxPushCurrent(context));
    }
    return context;
}

/* The input is still being copied, on a stream that redop was not told of. */
static void try_producer(producer who, bool on_host)
{
    char *in = NULL;
    int32_t inout[COUNT] = {0};
    CUcontext context = push_producer(who), popped;
    if (who != OWNING_CONTEXT)
        CU(cuCtxPopCurrent(&popped));
    if (on_host)
        CU(cuMemHostAlloc((void **)&in, BYTES, CU_MEMHOSTALLOC_PORTABLE));
    else
        in = gpu_allocate(BYTES);
    if (who != OWNING_CONTEXT)
        CU(cuCtxPushCurrent(context));

    CUstream stream;
    CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    char *late = gpu_allocate(BYTES);
    write_multiples(late, 3);
    CU(cuMemcpyAsync(ADDRESS(in), ADDRESS(late), BYTES, stream));
    if (who != CURRENT_CONTEXT)
        CU(cuCtxPopCurrent(&popped));
    combine(in, inout);
    expect_host_multiples(inout, 6);
    if (who != CURRENT_CONTEXT)
        CU(cuCtxPushCurrent(context));

    CU(cuStreamDestroy(stream));
    gpu_free(late);
    CU(on_host ? cuMemFreeHost(in) : cuMemFree(ADDRESS(in)));
    CU(cuCtxPopCurrent(&popped));
    CU(who == CURRENT_CONTEXT || who == OWNING_CONTEXT
           ? cuCtxDestroy(context)
           : cuDevicePrimaryCtxRelease(who == ANOTHER_GPU));
}

TEST(with_no_stream_named_every_producer_is_waited_for)
{
    begin();
    int devices;
    CU(cuDeviceGetCount(&devices));
    for (int staged = 0; staged < 2; staged++) {
        if (staged) {
            EXPECT_OK(redop_set_device(op, REDOP_DEVICE_CPU, 0));
            EXPECT_OK(redop_set_staging(op, REDOP_DEVICE_CUDA, 0));
        }
        for (producer who = 0; who < (devices > 1 ? PRODUCERS : ANOTHER_GPU); who++) {
            try_producer(who, false);
            try_producer(who, true);
        }
    }
    end();
}

static void *combine_into_zeros(void *in)
{
    int32_t inout[COUNT] = {0};
    combine(in, inout);
    expect_host_multiples(inout, 6);
    return NULL;
}

/* As when a thread of the MPI's runs the op. */
TEST(another_thread_waits_for_this_threads_default_stream)
{
    begin();
    char *in = gpu_allocate(BYTES), *late = gpu_allocate(BYTES);
    write_multiples(late, 3);
    EXPECT_OK(redop_set_stream(op, CU_STREAM_PER_THREAD));
    CU(cuMemcpyDtoDAsync(ADDRESS(in), ADDRESS(late), BYTES, CU_STREAM_PER_THREAD));
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, combine_into_zeros, in), 0);
    pthread_join(thread, NULL);
    gpu_free(in);
    gpu_free(late);
    end();
}

TEST(rows_may_go_to_memory_that_is_pinned_in_part)
{
    enum { PAGE = 64 << 10, STRIDE = 100 };
    begin();
    char *pages = aligned_alloc(PAGE, 3 * PAGE), *device = gpu_allocate(BYTES);
    EXPECT(pages, "no memory");
    memset(pages, 0, 3 * PAGE);
    CU(cuMemHostRegister(pages + PAGE, PAGE, 0));
    write_multiples(device, 1);
    int32_t *rows = (int32_t *)(pages + PAGE) - 3 * STRIDE / 4 - 1;
    EXPECT_OK(cuda->copy_rows(0, NULL, rows, RDP_SPACE_HOST, STRIDE, device, RDP_SPACE_DEVICE, 8, 8,
                              COUNT / 2));
    EXPECT_OK(cuda->wait(0, NULL));
    for (int32_t i = 0; i < COUNT / 2 * STRIDE / 4; i++) {
        int32_t row = i / (STRIDE / 4), column = i % (STRIDE / 4);
        EXPECT(rows[i] == (column < 2 ? 2 * row + column : 0), "word %d is %d", i, rows[i]);
    }
    CU(cuMemHostUnregister(pages + PAGE));
    free(pages);
    gpu_free(device);
    end();
}

TEST(host_memory_is_read_after_the_default_stream_has_filled_it)
{
    begin();
    int32_t *pinned, pageable[COUNT];
    CU(cuMemAllocHost((void **)&pinned, BYTES));
    char *late = gpu_allocate(BYTES);
    write_multiples(late, 3);
    for (int staged = 0; staged < 2; staged++) {
        if (staged) {
            EXPECT_OK(redop_set_device(op, REDOP_DEVICE_CPU, 0));
            EXPECT_OK(redop_set_staging(op, REDOP_DEVICE_CUDA, 0));
        }
        for (int i = 0; i < 2; i++) {
            int32_t *in = memset(i ? pinned : pageable, 0, BYTES), inout[COUNT] = {0};
            CU(cuMemcpyDtoHAsync(in, ADDRESS(late), BYTES, NULL));
            combine(in, inout);
            expect_host_multiples(inout, 6);
        }
    }
    gpu_free(late);
    CU(cuMemFreeHost(pinned));
    end();
}

TEST(host_memory_may_be_pinned_in_part)
{
    enum { PAGE = 64 << 10 };
    begin();
    char *pages = aligned_alloc(PAGE, 3 * PAGE), *device = gpu_allocate(BYTES);
    EXPECT(pages, "no memory");
    CU(cuMemHostRegister(pages + PAGE, PAGE, 0));
    int32_t *entering = (int32_t *)(pages + PAGE) - 7, *leaving = entering + PAGE / 4;
    for (int32_t i = 0; i < COUNT; i++)
        entering[i] = leaving[i] = i;
    combine(entering, leaving);
    expect_host_multiples(leaving, 3);
    write_multiples(device, 5);
    combine(device, entering);
    expect_host_multiples(entering, 11);
    CU(cuMemHostUnregister(pages + PAGE));
    free(pages);
    gpu_free(device);
    end();
}

TEST(managed_pool_and_pinned_memory)
{
    begin();
    CUdeviceptr managed, pooled;
    int32_t *pinned, pageable[COUNT];
    CU(cuMemAllocManaged(&managed, BYTES, CU_MEM_ATTACH_GLOBAL));
    CU(cuMemAllocAsync(&pooled, 3 * BYTES, NULL));
    CU(cuMemAllocHost((void **)&pinned, BYTES));
    int32_t *shared = (int32_t *)managed, *piece = (int32_t *)pooled + COUNT + 1;
    expect_space(shared, RDP_SPACE_DEVICE);
    expect_space(piece, RDP_SPACE_DEVICE);
    expect_space(pinned, RDP_SPACE_HOST);
    expect_space(pageable, RDP_SPACE_HOST);

    for (int32_t i = 0; i < COUNT; i++)
        shared[i] = pinned[i] = i;
    write_multiples(piece, 5);
    combine(pinned, piece);
    combine(piece, shared);
    expect_host_multiples(shared, 15);

    rdp_export name;
    const void *unshareable[] = {shared, piece, pinned, pageable};
    for (size_t i = 0; i < sizeof unshareable / sizeof *unshareable; i++)
        EXPECT_ERROR(cuda->export_memory(0, unshareable[i], &name), REDOP_ERR_DEVICE,
                     "cannot share");
    CU(cuMemFreeHost(pinned));
    CU(cuMemFreeAsync(pooled, NULL));
    CU(cuMemFree(managed));
    end();
}

TEST(a_buffer_that_outruns_its_allocation_is_refused)
{
    enum { LARGE = 2 << 20 };
    begin();
    char *device = gpu_allocate(LARGE);
    write_multiples(device, 1);
    EXPECT_ERROR(redop_reduce_local(device + LARGE - BYTES + 4, device, COUNT, MPI_INT32_T, op),
                 REDOP_ERR_ARG, "needs 4000 bytes, but its CUDA allocation ends after 3996");
    expect_multiples(device, 1);
    gpu_free(device);
    end();
}

TEST(running_out_of_memory_is_an_error)
{
    begin();
    void *pointer = NULL;
    EXPECT_ERROR(cuda->allocate(0, RDP_SPACE_DEVICE, (size_t)1 << 42, &pointer),
                 REDOP_ERR_NO_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY");
    ck_assert_ptr_null(pointer);
    combine_on_the_host(NULL);
    end();
}

TEST(one_launch_folds_every_ranks_memory)
{
    begin();
    ck_assert_int_le(world_size, RDP_MAX_SOURCES - 1);
    char *block = gpu_allocate(3 * BYTES), *mine = block + BYTES + 4 * world_rank;
    char *out = gpu_allocate(BYTES);
    write_multiples(mine, world_rank + 1);
    write_multiples(out, 1);
    rdp_export name, names[RDP_MAX_SOURCES];
    EXPECT_OK(cuda->export_memory(0, mine, &name));
    MPI_Allgather(&name, sizeof name, MPI_BYTE, names, sizeof name, MPI_BYTE, MPI_COMM_WORLD);

    void *sources[RDP_MAX_SOURCES], *again;
    for (int rank = 0; rank < world_size; rank++) {
        sources[rank] = mine;
        if (rank == world_rank)
            continue;
        EXPECT_OK(cuda->import_memory(0, &names[rank], &sources[rank]));
        /* Two buffers may lie in one allocation, and each has its own close. */
        EXPECT_OK(cuda->import_memory(0, &names[rank], &again));
        cuda->close_import(0, &names[rank], again);
    }
    sources[world_size] = out;
    EXPECT_OK(gpu_fold(op, (const void *const *)sources, world_size + 1, out, COUNT));
    expect_multiples(out, world_size * (world_size + 1) + 1);

    for (int rank = 0; rank < world_size; rank++)
        if (rank != world_rank)
            cuda->close_import(0, &names[rank], sources[rank]);
    MPI_Barrier(MPI_COMM_WORLD);
    gpu_free(block);
    gpu_free(out);
    end();
}

static int mpi_claims_cuda;
static const char *mpi_banner;

/* These two take the place of the MPI's own. */
int MPIX_Query_cuda_support(void)
{
    return mpi_claims_cuda;
}

int MPI_Get_library_version(char *version, int *length)
{
    if (!mpi_banner)
        return PMPI_Get_library_version(version, length);
    *length = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s", mpi_banner);
    return MPI_SUCCESS;
}

static bool mpi_takes(const char *banner, int claim, const char *setting)
{
    bool takes;
    mpi_banner = banner;
    mpi_claims_cuda = claim;
    setenv("REDOP_CUDA_AWARE_MPI", setting, 1);
    EXPECT_OK(cuda->mpi_takes_device_memory(&takes));
    return takes;
}

TEST(a_cuda_aware_mpi_is_detected_or_declared)
{
    begin();
    static const char on_ofi[] = "MPICH Version: 4.3.0\nMPICH Device: ch4:ofi";
    ck_assert(!mpi_takes(on_ofi, 0, ""));
    ck_assert(mpi_takes(on_ofi, 0, "1"));
    ck_assert(!mpi_takes(on_ofi, 1, "0"));
    ck_assert(!mpi_takes("Open MPI v4.1.4", 1, ""));
    ck_assert(!mpi_takes("Open MPI v5.0.8", 1, ""));
    ck_assert(!mpi_takes("MPICH Version: 4.3.0\nMPICH Device: ch4:ucx", 1, ""));
    for (int load = 0; load < 2; load++) {
        void *ucx = dlopen("libucp.so.0", RTLD_LAZY | (load ? 0 : RTLD_NOLOAD));
        ck_assert(mpi_takes(on_ofi, 1, "") == !ucx);
    }
    mpi_banner = NULL;
    bool takes;
    setenv("REDOP_CUDA_AWARE_MPI", "maybe", 1);
    EXPECT_ERROR(cuda->mpi_takes_device_memory(&takes), REDOP_ERR_SETTING, "REDOP_CUDA_AWARE_MPI");
    unsetenv("REDOP_CUDA_AWARE_MPI");
    mpi_claims_cuda = 0;
    end();
}
