/* The stand-in catches each mistake that it is there to catch. */
#include "gpu.h"
#include "image.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 1000, EXITED = 1000 };

/* Runs statements in a child, which must end with this signal, or with EXITED plus its status. */
#define EXPECT_END(how, ...)                                                                       \
    do {                                                                                           \
        pid_t child_ = start_child();                                                              \
        if (child_ == 0) {                                                                         \
            __VA_ARGS__;                                                                           \
            _exit(0);                                                                              \
        }                                                                                          \
        EXPECT(end_of(child_) == (how), "%s did not end with %s", #__VA_ARGS__, #how);             \
    } while (0)

static pid_t start_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        static const int signals[] = {SIGSEGV, SIGABRT, SIGILL, SIGTRAP};
        for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
            signal(signals[i], SIG_DFL);
    }
    return child;
}

static int end_of(pid_t child)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    if (WIFEXITED(status))
        return EXITED + WEXITSTATUS(status);
    return WTERMSIG(status) == SIGTRAP ? SIGILL : WTERMSIG(status);
}

/* Stores one word at `to`, and waits. */
static CUresult poke(void *to)
{
    static const char source[] = "extern \"C\" __global__ void poke(uint4 *to) { *to = {1}; }";
    Elf64_Ehdr *cubin = calloc(1, sizeof *cubin + sizeof(image) + sizeof source);
    *cubin = (Elf64_Ehdr){.e_ident = ELFMAG, .e_entry = sizeof *cubin};
    image *code = (image *)(cubin + 1);
    code->architecture = 90;
    memcpy(code->source, source, sizeof source);
    CUmodule module;
    CUfunction function;
    CU(cuModuleLoadData(&module, cubin));
    free(cubin);
    CU(cuModuleGetFunction(&function, module, "poke"));
    CU(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&to}, NULL));
    CUresult result = cuStreamSynchronize(NULL);
    cuModuleUnload(module);
    return result;
}

TEST(calls_need_cuinit_and_a_context)
{
    CUdeviceptr address;
    CUstream stream;
    ck_assert_int_eq(cuMemAlloc(&address, 1), CUDA_ERROR_NOT_INITIALIZED);
    CU(cuInit(0));
    ck_assert_int_eq(cuMemAlloc(&address, 1), CUDA_ERROR_INVALID_CONTEXT);
    ck_assert_int_eq(cuStreamCreate(&stream, 0), CUDA_ERROR_INVALID_CONTEXT);
    ck_assert_int_eq(cuStreamSynchronize(NULL), CUDA_ERROR_INVALID_CONTEXT);
}

TEST(the_host_cannot_touch_device_memory)
{
    gpu_begin();
    volatile char *device = gpu_allocate(BYTES);
    EXPECT_END(SIGSEGV, (void)device[0]);
    EXPECT_END(SIGSEGV, device[BYTES - 1] = 1);
    gpu_free((void *)device);
    gpu_end();
}

TEST(a_kernel_stays_within_its_memory)
{
    gpu_begin();
    _Alignas(16) char host[BYTES + 1];
    char *device = gpu_allocate(BYTES);
    CU(poke(device + 16));
    gpu_read(host, device, BYTES);
    ck_assert_int_eq(host[16], 1);
    ck_assert_int_eq(cuMemcpyDtoH(host, ADDRESS(device), BYTES + 1), CUDA_ERROR_INVALID_VALUE);
    ck_assert_int_eq(cuMemcpyHtoD(ADDRESS(host), host + 1, 1), CUDA_ERROR_INVALID_VALUE);

    EXPECT_END(SIGILL, poke(device + 4));
    EXPECT_END(SIGSEGV, poke(device + 1024));
    EXPECT_END(EXITED + 1, _exit(poke(host) == CUDA_ERROR_ILLEGAL_ADDRESS &&
                                 cuCtxSynchronize() == CUDA_ERROR_ILLEGAL_ADDRESS));
    EXPECT_END(SIGABRT, poke(gpu_allocate(BYTES) + 992));
    EXPECT_END(SIGABRT, poke(gpu_allocate(BYTES) - 16));
    gpu_free(device);
    EXPECT_END(SIGABRT, gpu_free(device));
    gpu_end();
}

TEST(work_waits_until_something_needs_it)
{
    gpu_begin();
    CUstream apart, blocking;
    CUdeviceptr managed;
    CU(cuStreamCreate(&apart, CU_STREAM_NON_BLOCKING));
    CU(cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    CU(cuMemAllocManaged(&managed, 5, CU_MEM_ATTACH_GLOBAL));
    const char *seen = memcpy((void *)managed, "----", 5);
    CU(cuMemsetD8Async(managed, 'a', 1, apart));
    CU(cuMemcpyHtoD(managed + 1, "d", 1));
    CU(cuMemsetD8Async(managed + 2, 'b', 1, blocking));
    CU(cuMemsetD8(managed + 3, 'e', 1));
    ck_assert_str_eq(seen, "----");
    CU(cuStreamSynchronize(blocking));
    ck_assert_str_eq(seen, "-db-");
    CU(cuStreamSynchronize(NULL));
    ck_assert_str_eq(seen, "-dbe");
    CU(cuStreamSynchronize(apart));
    ck_assert_str_eq(seen, "adbe");
    CU(cuStreamDestroy(apart));
    ck_assert_int_eq(cuStreamSynchronize(apart), CUDA_ERROR_INVALID_HANDLE);
    CU(cuStreamDestroy(blocking));
    CU(cuMemFree(managed));
    gpu_end();
}

TEST(copies_keep_to_cudas_rules)
{
    gpu_begin();
    char host[BYTES] = "", *device = gpu_allocate(BYTES);
    EXPECT_END(SIGABRT, cuMemcpyAsync(ADDRESS(device), ADDRESS(host), BYTES, NULL); host[0] = 1;
               cuStreamSynchronize(NULL));
    CU(cuMemHostRegister(host, BYTES / 2, 0));
    ck_assert_int_eq(cuMemcpyDtoH(host, ADDRESS(device), BYTES), CUDA_ERROR_INVALID_VALUE);
    CU(cuMemHostUnregister(host));

    long downloads = standin_calls("cuMemcpyDtoHAsync");
    standin_fail("cuMemcpyDtoHAsync", 0, CUDA_ERROR_UNKNOWN);
    CU(cuMemcpyAsync(ADDRESS(device), ADDRESS(host), BYTES, NULL));
    ck_assert_int_eq(cuMemcpyAsync(ADDRESS(host), ADDRESS(device), BYTES, NULL),
                     CUDA_ERROR_UNKNOWN);
    ck_assert_int_eq(standin_calls("cuMemcpyDtoHAsync"), downloads + 1);
    gpu_free(device);
    gpu_end();
}

TEST(devices_are_kept_apart)
{
    gpu_begin();
    CUstream stream;
    CUcontext other;
    CU(cuStreamCreate(&stream, 0));
    char *device = gpu_allocate(BYTES);
    CU(cuDevicePrimaryCtxRetain(&other, 1));
    CU(cuCtxPushCurrent(other));
    ck_assert_int_eq(cuStreamSynchronize(stream), CUDA_ERROR_INVALID_HANDLE);
    EXPECT_END(EXITED + 1, _exit(poke(device) == CUDA_ERROR_ILLEGAL_ADDRESS));
    CU(cuCtxPopCurrent(&other));
    CU(cuDevicePrimaryCtxRelease(1));
    gpu_free(device);
    CU(cuStreamDestroy(stream));
    gpu_end();
}

TEST(ipc_keeps_to_cudas_rules)
{
    enum { FLAGS = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS };
    gpu_begin();
    CUipcMemHandle handle;
    CUdeviceptr managed, pooled, opened, plain = ADDRESS(gpu_allocate(BYTES));
    CU(cuMemAllocManaged(&managed, BYTES, CU_MEM_ATTACH_GLOBAL));
    CU(cuMemAllocAsync(&pooled, BYTES, NULL));
    ck_assert_int_eq(cuIpcGetMemHandle(&handle, managed), CUDA_ERROR_INVALID_VALUE);
    ck_assert_int_eq(cuIpcGetMemHandle(&handle, pooled), CUDA_ERROR_INVALID_VALUE);
    ck_assert_int_eq(cuIpcGetMemHandle(&handle, plain + 16), CUDA_ERROR_INVALID_VALUE);
    CU(cuIpcGetMemHandle(&handle, plain));
    ck_assert_int_eq(cuIpcOpenMemHandle(&opened, handle, FLAGS), CUDA_ERROR_INVALID_CONTEXT);

    EXPECT_END(EXITED, _exit(cuIpcOpenMemHandle(&opened, handle, FLAGS) || poke((void *)opened) ||
                             cuIpcCloseMemHandle(opened)));
    char written;
    gpu_read(&written, (void *)plain, 1);
    ck_assert_int_eq(written, 1);
    CUcontext other;
    EXPECT_END(EXITED + CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, setenv("STANDIN_PEERS", "0", 1);
               cuDevicePrimaryCtxRetain(&other, 1); cuCtxPushCurrent(other);
               _exit((int)cuIpcOpenMemHandle(&opened, handle, FLAGS)));
    CU(cuMemFree(plain));
    EXPECT_END(EXITED + 1, _exit(cuIpcOpenMemHandle(&opened, handle, FLAGS) != CUDA_SUCCESS));

    EXPECT_END(SIGABRT, plain = ADDRESS(gpu_allocate(BYTES)); cuIpcGetMemHandle(&handle, plain);
               if (fork() == 0) _exit((int)cuIpcOpenMemHandle(&opened, handle, FLAGS)); wait(NULL);
               cuMemFree(plain));
    CU(cuMemFree(managed));
    CU(cuMemFreeAsync(pooled, NULL));
    gpu_end();
}

TEST(errors_are_injected_and_leaks_are_counted)
{
    ck_assert_int_eq(standin_live(), 0);
    gpu_begin();
    standin_fail("cuMemAlloc", 1, CUDA_ERROR_OUT_OF_MEMORY);
    CUdeviceptr address;
    char *first = gpu_allocate(1);
    ck_assert_int_eq(cuMemAlloc(&address, 1), CUDA_ERROR_OUT_OF_MEMORY);
    char *second = gpu_allocate(1);
    ck_assert_int_eq(standin_live(), 3);
    EXPECT_END(EXITED + 1, setenv("STANDIN_LEAKS", "objects", 1); exit(0));
    EXPECT_END(SIGABRT, CUcontext revived; cuDevicePrimaryCtxReset(0);
               cuDevicePrimaryCtxRetain(&revived, 0); cuMemFree(ADDRESS(first)));
    gpu_free(first);
    gpu_free(second);
    EXPECT_END(EXITED + 1, setenv("STANDIN_LEAKS", "fail", 1); exit(0));
    gpu_end();
    ck_assert_int_eq(standin_live(), 0);
}
