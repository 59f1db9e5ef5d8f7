/* redop declares CUDA's interface itself. This file compiles only if that matches the toolkit's. */
#include <cuda.h>
#include <nvrtc.h>

#include "devices/cuda/api.h"

#define SAME_VALUE(name, value) _Static_assert((int)(name) == (value), #name);
RDP_CUDA_CONSTANTS(SAME_VALUE)

/* cuda.h turns a bare name into the symbol that its prototype belongs to. */
#define TEXT(symbol) #symbol
#define SAME_FUNCTION(name, version, parameters)                                                   \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), rdp_cu_enum parameters), #name); \
    _Static_assert(__builtin_strcmp(TEXT(name), #name #version) == 0, #name " has another "        \
                                                                            "version");
RDP_DRIVER_FUNCTIONS(SAME_FUNCTION)
RDP_NVRTC_FUNCTIONS(SAME_FUNCTION)
#if CUDA_VERSION >= 12050
RDP_NEWER_DRIVER_FUNCTIONS(SAME_FUNCTION)
#endif

#define SAME_PLACE(field) (offsetof(struct rdp_cu_rows, field) == offsetof(CUDA_MEMCPY2D, field))
_Static_assert(sizeof(struct rdp_cu_rows) == sizeof(CUDA_MEMCPY2D) && SAME_PLACE(srcMemoryType) &&
                   SAME_PLACE(srcDevice) && SAME_PLACE(srcPitch) && SAME_PLACE(dstMemoryType) &&
                   SAME_PLACE(dstDevice) && SAME_PLACE(dstPitch) && SAME_PLACE(WidthInBytes) &&
                   SAME_PLACE(Height),
               "a strided copy");

_Static_assert(sizeof(CUipcMemHandle) == 64 && _Alignof(CUipcMemHandle) == 1, "an IPC handle");
