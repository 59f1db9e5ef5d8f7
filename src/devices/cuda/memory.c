#include "devices/cuda/memory.h"
#include "devices/cuda/context.h"

#include <string.h>

_Static_assert(sizeof(rdp_cu_ipc_handle) == sizeof((rdp_export *)0)->handle, "a handle fits");

typedef struct facts {
    unsigned type;
    unsigned managed;
    unsigned exportable;
    int device;
    rdp_cu_address start;
    size_t size;
} facts;

/* For memory that the driver does not know, this succeeds with no type. */
static int ask(int index, rdp_cu_address address, facts *about)
{
    rdp_cu_enum questions[] = {RDP_CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                               RDP_CU_POINTER_ATTRIBUTE_IS_MANAGED,
                               RDP_CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                               RDP_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                               RDP_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                               RDP_CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&about->type,   &about->managed, &about->exportable,
                       &about->device, &about->start,   &about->size};
    *about = (facts){0};
    int status;
    RDP_CU_ON(status, index, cuPointerGetAttributes, sizeof answers / sizeof *answers, questions,
              answers, address);
    return status;
}

/* An overrun would end the context, for the program as well. */
static int check_extent(int index, const void *pointer, size_t bytes, const facts *about)
{
    size_t room = about->start + about->size - rdp_cuda_address(pointer);
    if (about->size == 0 || bytes <= room)
        return REDOP_SUCCESS;
    /* Memory that a program maps itself may go on into the next range. */
    if (!about->exportable && !about->managed) {
        facts end;
        int status = ask(index, rdp_cuda_address(pointer) + bytes - 1, &end);
        if (status || end.type == RDP_CU_MEMORYTYPE_DEVICE)
            return status;
    }
    return RDP_FAIL(REDOP_ERR_ARG,
                    "the buffer at %p needs %zu bytes, but its CUDA allocation ends after %zu",
                    pointer, bytes, room);
}

int rdp_cuda_locate(int index, const void *pointer, size_t bytes, rdp_space *space)
{
    facts about;
    int status = ask(index, rdp_cuda_address(pointer), &about);
    if (status)
        return status;
    if (!about.managed && about.type != RDP_CU_MEMORYTYPE_DEVICE) {
        *space = RDP_SPACE_HOST;
        return REDOP_SUCCESS;
    }
    if (!about.managed && about.device != index)
        return RDP_FAIL(REDOP_ERR_ARG,
                        "the buffer at %p is memory of CUDA device %d, but the op is set to device "
                        "%d: set the op to the buffer's device",
                        pointer, about.device, index);
    status = check_extent(index, pointer, bytes, &about);
    if (!status)
        *space = RDP_SPACE_DEVICE;
    return status;
}

int rdp_cuda_allocate(int index, rdp_space space, size_t bytes, void **pointer)
{
    rdp_cu_address address = 0;
    void *host = NULL;
    int status;
    if (bytes == 0)
        bytes = 1;
    if (space == RDP_SPACE_DEVICE)
        RDP_CU_ON(status, index, cuMemAlloc, &address, bytes);
    else
        RDP_CU_ON(status, index, cuMemHostAlloc, &host, bytes, RDP_CU_MEMHOSTALLOC_PORTABLE);
    if (status)
        return RDP_FAIL(status, "CUDA device %d gave no %zu bytes of %s memory: %s", index, bytes,
                        space == RDP_SPACE_DEVICE ? "device" : "pinned", redop_last_error());
    rdp_cuda_context_hold(index);
    *pointer = space == RDP_SPACE_DEVICE ? (void *)(uintptr_t)address : host;
    return REDOP_SUCCESS;
}

void rdp_cuda_release(int index, rdp_space space, void *pointer)
{
    if (pointer && space == RDP_SPACE_DEVICE)
        RDP_CU_DESTROY(index, cuMemFree, rdp_cuda_address(pointer));
    else if (pointer)
        RDP_CU_DESTROY(index, cuMemFreeHost, pointer);
}

int rdp_cuda_export(int index, const void *pointer, rdp_export *name)
{
    facts about;
    int status = ask(index, rdp_cuda_address(pointer), &about);
    if (status)
        return status;
    if (about.type != RDP_CU_MEMORYTYPE_DEVICE || about.managed || !about.exportable)
        return RDP_FAIL(REDOP_ERR_DEVICE,
                        "CUDA IPC cannot share the memory at %p: it is not from cudaMalloc",
                        pointer);
    rdp_cu_address base;
    size_t size;
    /* The driver leaves part of a handle unwritten, and handles are compared. */
    rdp_cu_ipc_handle handle = {{0}};
    RDP_CU_ON(status, index, cuMemGetAddressRange, &base, &size, rdp_cuda_address(pointer));
    if (!status)
        RDP_CU_ON(status, index, cuIpcGetMemHandle, &handle, base);
    if (status)
        return status;
    memcpy(name->handle, &handle, sizeof handle);
    name->offset = rdp_cuda_address(pointer) - base;
    return REDOP_SUCCESS;
}

int rdp_cuda_import(int index, const rdp_export *name, void **pointer)
{
    rdp_cu_ipc_handle handle;
    memcpy(&handle, name->handle, sizeof handle);
    rdp_cu_address base;
    int status;
    RDP_CU_ON(status, index, cuIpcOpenMemHandle, &base, handle,
              RDP_CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    if (status)
        return status;
    rdp_cuda_context_hold(index);
    *pointer = (void *)(uintptr_t)(base + name->offset);
    return REDOP_SUCCESS;
}

void rdp_cuda_close_import(int index, const rdp_export *name, void *pointer)
{
    RDP_CU_DESTROY(index, cuIpcCloseMemHandle, rdp_cuda_address(pointer) - name->offset);
}
