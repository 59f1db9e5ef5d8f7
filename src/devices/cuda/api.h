/* What redop uses of the CUDA driver and NVRTC, so that it builds with no toolkit. The tests hold
 * every line of this against the toolkit's own headers. */
#ifndef RDP_CUDA_API_H
#define RDP_CUDA_API_H

#include <stddef.h>

typedef struct CUctx_st *rdp_cu_context;
typedef struct CUmod_st *rdp_cu_module;
typedef struct CUfunc_st *rdp_cu_function;
typedef struct CUstream_st *rdp_cu_stream;
typedef struct CUevent_st *rdp_cu_event;
typedef struct _nvrtcProgram *rdp_nvrtc_program;
typedef unsigned long long rdp_cu_address;

#define RDP_CU_STREAM_PER_THREAD ((rdp_cu_stream)2)

/* The type of each of their enums. */
typedef unsigned rdp_cu_enum;

struct rdp_cu_rows {
    size_t srcXInBytes, srcY;
    rdp_cu_enum srcMemoryType;
    const void *srcHost;
    rdp_cu_address srcDevice;
    void *srcArray;
    size_t srcPitch;
    size_t dstXInBytes, dstY;
    rdp_cu_enum dstMemoryType;
    void *dstHost;
    rdp_cu_address dstDevice;
    void *dstArray;
    size_t dstPitch;
    size_t WidthInBytes, Height;
};

#ifdef CUDA_VERSION
typedef CUDA_MEMCPY2D rdp_cu_rows;
typedef CUipcMemHandle rdp_cu_ipc_handle;
#else
typedef struct rdp_cu_rows rdp_cu_rows;
typedef struct {
    char reserved[64];
} rdp_cu_ipc_handle;
#endif

/* clang-format off */
#define RDP_CUDA_CONSTANTS(X)                                                                      \
    X(CUDA_ERROR_INVALID_VALUE, 1)                                                                 \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CUDA_ERROR_STUB_LIBRARY, 34)                                                                 \
    X(CUDA_ERROR_NO_DEVICE, 100)                                                                   \
    X(CUDA_ERROR_NOT_READY, 600)                                                                   \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                            \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                            \
    X(CU_POINTER_ATTRIBUTE_CONTEXT, 1)                                                             \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                                         \
    X(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                                                          \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                                      \
    X(CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, 10)                                         \
    X(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                                                   \
    X(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                                                         \
    X(CU_MEMORYTYPE_DEVICE, 2)                                                                     \
    X(CU_MEMORYTYPE_UNIFIED, 4)                                                                    \
    X(CU_MEMHOSTALLOC_PORTABLE, 1)                                                                 \
    X(CU_STREAM_NON_BLOCKING, 1)                                                                   \
    X(CU_EVENT_DISABLE_TIMING, 2)                                                                  \
    X(CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, 1)                                                       \
    X(NVRTC_ERROR_OUT_OF_MEMORY, 1)                                                                \
    X(NVRTC_ERROR_INVALID_OPTION, 5)

/* X(name, version, parameters). The bare name of a versioned function is an older ABI. */
#define RDP_DRIVER_FUNCTIONS(X)                                                                    \
    X(cuInit, , (unsigned))                                                                        \
    X(cuDriverGetVersion, , (int *))                                                               \
    X(cuGetErrorName, , (rdp_cu_enum, const char **))                                              \
    X(cuGetErrorString, , (rdp_cu_enum, const char **))                                            \
    X(cuDeviceGetCount, , (int *))                                                                 \
    X(cuDeviceGet, , (int *, int))                                                                 \
    X(cuDeviceGetName, , (char *, int, int))                                                       \
    X(cuDeviceGetAttribute, , (int *, rdp_cu_enum, int))                                           \
    X(cuDevicePrimaryCtxRetain, , (rdp_cu_context *, int))                                         \
    X(cuDevicePrimaryCtxRelease, _v2, (int))                                                       \
    X(cuDevicePrimaryCtxGetState, , (int, unsigned *, int *))                                      \
    X(cuCtxGetCurrent, , (rdp_cu_context *))                                                       \
    X(cuCtxSynchronize, , (void))                                                                  \
    X(cuCtxGetId, , (rdp_cu_context, unsigned long long *))                                        \
    X(cuCtxPushCurrent, _v2, (rdp_cu_context))                                                     \
    X(cuCtxPopCurrent, _v2, (rdp_cu_context *))                                                    \
    X(cuModuleLoadData, , (rdp_cu_module *, const void *))                                         \
    X(cuModuleGetFunction, , (rdp_cu_function *, rdp_cu_module, const char *))                     \
    X(cuModuleUnload, , (rdp_cu_module))                                                           \
    X(cuLaunchKernel, , (rdp_cu_function, unsigned, unsigned, unsigned, unsigned, unsigned,        \
                         unsigned, unsigned, rdp_cu_stream, void **, void **))                     \
    X(cuStreamCreate, , (rdp_cu_stream *, unsigned))                                               \
    X(cuStreamDestroy, _v2, (rdp_cu_stream))                                                       \
    X(cuStreamSynchronize, , (rdp_cu_stream))                                                      \
    X(cuStreamQuery, , (rdp_cu_stream))                                                            \
    X(cuEventCreate, , (rdp_cu_event *, unsigned))                                                 \
    X(cuEventQuery, , (rdp_cu_event))                                                              \
    X(cuEventDestroy, _v2, (rdp_cu_event))                                                         \
    X(cuMemAlloc, _v2, (rdp_cu_address *, size_t))                                                 \
    X(cuMemFree, _v2, (rdp_cu_address))                                                            \
    X(cuMemHostAlloc, , (void **, size_t, unsigned))                                               \
    X(cuMemFreeHost, , (void *))                                                                   \
    X(cuMemcpyAsync, , (rdp_cu_address, rdp_cu_address, size_t, rdp_cu_stream))                    \
    X(cuMemcpy2DAsync, _v2, (const rdp_cu_rows *, rdp_cu_stream))                                  \
    X(cuMemGetAddressRange, _v2, (rdp_cu_address *, size_t *, rdp_cu_address))                     \
    X(cuPointerGetAttributes, , (unsigned, rdp_cu_enum *, void **, rdp_cu_address))                \
    X(cuIpcGetMemHandle, , (rdp_cu_ipc_handle *, rdp_cu_address))                                  \
    X(cuIpcOpenMemHandle, _v2, (rdp_cu_address *, rdp_cu_ipc_handle, unsigned))                    \
    X(cuIpcCloseMemHandle, , (rdp_cu_address))

/* From CUDA 12.5 on. NULL on an older driver. */
#define RDP_NEWER_DRIVER_FUNCTIONS(X) X(cuCtxRecordEvent, , (rdp_cu_context, rdp_cu_event))

#define RDP_NVRTC_FUNCTIONS(X)                                                                     \
    X(nvrtcVersion, , (int *, int *))                                                              \
    X(nvrtcGetNumSupportedArchs, , (int *))                                                        \
    X(nvrtcGetSupportedArchs, , (int *))                                                           \
    X(nvrtcCreateProgram, , (rdp_nvrtc_program *, const char *, const char *, int,                 \
                             const char *const *, const char *const *))                            \
    X(nvrtcDestroyProgram, , (rdp_nvrtc_program *))                                                \
    X(nvrtcCompileProgram, , (rdp_nvrtc_program, int, const char *const *))                        \
    X(nvrtcGetProgramLogSize, , (rdp_nvrtc_program, size_t *))                                     \
    X(nvrtcGetProgramLog, , (rdp_nvrtc_program, char *))                                           \
    X(nvrtcGetPTXSize, , (rdp_nvrtc_program, size_t *))                                            \
    X(nvrtcGetPTX, , (rdp_nvrtc_program, char *))                                                  \
    X(nvrtcGetCUBINSize, , (rdp_nvrtc_program, size_t *))                                          \
    X(nvrtcGetCUBIN, , (rdp_nvrtc_program, char *))
/* clang-format on */

#define RDP_CUDA_ENUMERATOR(name, value) RDP_##name = (value),
enum { RDP_CUDA_CONSTANTS(RDP_CUDA_ENUMERATOR) };

#define RDP_CUDA_MEMBER(name, version, parameters) rdp_cu_enum(*name) parameters;

/* Fills in the member of `table` from `library`, or names the symbol in `missing`. */
#define RDP_CUDA_BIND(name, version, parameters)                                                   \
    if (!(*(void **)&table->name = dlsym(library, #name #version)))                                \
        missing = #name #version;

#endif
