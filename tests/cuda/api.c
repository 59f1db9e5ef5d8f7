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

_Static_assert(sizeof(CUipcMemHandle) == 64 && _Alignof(CUipcMemHandle) == 1, "an IPC handle");
