/* Each allocation is a memory file, which another process can map. A device address is a range
 * that is never accessible; copies and kernels use a second mapping, laid out as
 *
 *     header page | guard page | canary, the bytes, canary | guard page */
#include "driver.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 256, CANARY = 0xc5, GARBAGE = 0xa7, GARBAGE_BYTES = 1 << 18 };
#define CAPACITY ((size_t)80 << 30)
#define PAGE ((size_t)sysconf(_SC_PAGESIZE))

typedef enum kind { PLAIN, POOLED, IMPORTED, MANAGED, HOST } kind;

/* Also the IPC handle. */
typedef struct identity {
    pid_t process;
    int file;
    int device;
    unsigned serial;
    size_t size;
} identity;

typedef struct header {
    identity name;
    atomic_int importers;
} header;

typedef struct allocation {
    struct allocation *next;
    kind kind;
    owner made;
    identity name;
    int opens;
    size_t span;
    header *mapping;
    char *reserved; /* NULL if the host may touch it */
    char *real;
    CUdeviceptr address;
} allocation;

static allocation *allocations;

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static size_t span_of(size_t size)
{
    return round_up(size, PAGE) + 3 * PAGE;
}

/* The allocation whose bytes or guards hold an address. */
static allocation *around(CUdeviceptr address)
{
    for (allocation *a = allocations; a; a = a->next)
        if (address - (CUdeviceptr)(a->reserved ? a->reserved : (char *)a->mapping) < a->span)
            return a;
    return NULL;
}

static allocation *holding(CUdeviceptr address)
{
    allocation *a = around(address);
    return a && address - a->address < a->name.size ? a : NULL;
}

static allocation *map(kind what, identity name, int file)
{
    size_t span = span_of(name.size);
    char *mapping = mmap(NULL, span, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    char *reserved = what < MANAGED ? mmap(NULL, span, PROT_NONE, MAP_PRIVATE, file, 0) : NULL;
    if (mapping == MAP_FAILED || reserved == MAP_FAILED ||
        mprotect(mapping + PAGE, PAGE, PROT_NONE) ||
        mprotect(mapping + span - PAGE, PAGE, PROT_NONE))
        violation("the host cannot map %zu bytes", span);
    size_t start = span - PAGE - round_up(name.size, ALIGNMENT);
    allocation *a = allocate_zeroed(sizeof *a);
    *a = (allocation){.next = allocations,
                      .kind = what,
                      .made = own(),
                      .name = name,
                      .span = span,
                      .mapping = (header *)mapping,
                      .reserved = reserved,
                      .real = mapping + start,
                      .address = (CUdeviceptr)((reserved ? reserved : mapping) + start)};
    return allocations = a;
}

static void unmap(allocation *a)
{
    disown(a->made, "an allocation");
    allocation **link = &allocations;
    while (*link != a)
        link = &(*link)->next;
    *link = a->next;
    munmap(a->mapping, a->span);
    if (a->reserved)
        munmap(a->reserved, a->span);
    free(a);
}

static CUresult allocate(kind what, size_t size, CUdeviceptr *address)
{
    static unsigned serial;
    if (size == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (size > CAPACITY)
        return CUDA_ERROR_OUT_OF_MEMORY;
    int file = memfd_create("cuda-stand-in", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, (off_t)span_of(size)))
        violation("the host gives no memory file");
    allocation *a =
        map(what, (identity){getpid(), file, current_context()->device, ++serial, size}, file);
    a->mapping->name = a->name;
    char *first = (char *)a->mapping + 2 * PAGE;
    memset(first, CANARY, (size_t)(a->real - first));
    memset(a->real, GARBAGE, size < GARBAGE_BYTES ? size : GARBAGE_BYTES);
    memset(a->real + size, CANARY, round_up(size, ALIGNMENT) - size);
    *address = a->address;
    return CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr address, bool on_host)
{
    allocation *a = holding(address);
    if (!a || a->address != address || a->kind == IMPORTED || (a->kind == HOST) != on_host)
        violation("%#llx was freed, but is no allocation of that kind", address);
    context_finish(a->made.context);
    if (atomic_load(&a->mapping->importers) > 0)
        violation("memory was freed while another process has it open");
    a->mapping->name.serial = 0;
    close(a->name.file);
    unmap(a);
    return CUDA_SUCCESS;
}

static bool is_canary(const char *from, const char *to)
{
    return from == to ||
           (*from == (char)CANARY && !memcmp(from, from + 1, (size_t)(to - from) - 1));
}

void memory_check_guards(void)
{
    for (const allocation *a = allocations; a; a = a->next) {
        const char *mapping = (char *)a->mapping;
        if (!is_canary(mapping + 2 * PAGE, a->real) ||
            !is_canary(a->real + a->name.size, mapping + a->span - PAGE))
            violation("bytes outside an allocation of %zu were written", a->name.size);
    }
}

space memory_resolve(CUdeviceptr address, size_t bytes, char **real)
{
    const allocation *a = around(address);
    if (real)
        *real = a ? a->real + (address - a->address) : (char *)address;
    if (!a)
        return PAGEABLE;
    if (address - a->address > a->name.size || bytes > a->name.size - (address - a->address))
        return OUT_OF_BOUNDS;
    return a->kind == HOST ? PINNED : DEVICE;
}

bool memory_translate(CUcontext context, CUdeviceptr *argument)
{
    const allocation *a = around(*argument);
    if (a) {
        *argument += (CUdeviceptr)a->real - a->address;
        return a->kind >= MANAGED || a->made.context->device == context->device;
    }
    /* A number that is no address of this process is not a pointer. */
    unsigned char resident;
    return *argument >> 36 == 0 || mincore((void *)(*argument / PAGE * PAGE), 1, &resident) != 0;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    CALL(NEEDS_CONTEXT);
    return allocate(PLAIN, size, address);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    CALL(NEEDS_CONTEXT);
    return flags == CU_MEM_ATTACH_GLOBAL ? allocate(MANAGED, size, address)
                                         : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream)
{
    CALL(NEEDS_CONTEXT);
    (void)stream;
    return allocate(POOLED, size, address);
}

static CUresult pin(void **pointer, size_t size)
{
    CUdeviceptr address;
    CUresult result = allocate(HOST, size, &address);
    if (!result)
        *pointer = (void *)address;
    return result;
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags)
{
    CALL(NEEDS_CONTEXT);
    return flags > 7 ? CUDA_ERROR_INVALID_VALUE : pin(pointer, size);
}

CUresult cuMemAllocHost(void **pointer, size_t size)
{
    CALL(NEEDS_CONTEXT);
    return pin(pointer, size);
}

CUresult cuMemFree(CUdeviceptr address)
{
    CALL(NEEDS_CONTEXT);
    return address ? release(address, false) : CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    CALL(NEEDS_CONTEXT);
    (void)stream;
    return release(address, false);
}

CUresult cuMemFreeHost(void *pointer)
{
    CALL(NEEDS_CONTEXT);
    return pointer ? release((CUdeviceptr)pointer, true) : CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    CALL(NEEDS_CONTEXT);
    const allocation *a = holding(address);
    if (!a)
        return CUDA_ERROR_NOT_FOUND;
    if (base)
        *base = a->address;
    if (size)
        *size = a->name.size;
    return CUDA_SUCCESS;
}

static void answer(const allocation *a, CUpointer_attribute question, void *to)
{
    switch (question) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)to = a && a->kind != POOLED ? a->made.context : NULL;
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)to = !a ? 0 : a->kind == HOST ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(bool *)to = a && a->kind == MANAGED;
        break;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        *(bool *)to = a && a->kind == PLAIN;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)to = a ? a->name.device : CU_DEVICE_INVALID;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        if (a)
            *(CUdeviceptr *)to = a->address;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        if (a)
            *(size_t *)to = a->name.size;
        break;
    default:
        violation("pointer attribute %d is not modelled", (int)question);
    }
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *questions, void **answers,
                                CUdeviceptr address)
{
    CALL(NEEDS_INIT);
    for (unsigned i = 0; i < count; i++)
        answer(holding(address), questions[i], answers[i]);
    return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    CALL(NEEDS_CONTEXT);
    const allocation *a = holding(address);
    if (!a || a->kind != PLAIN || a->address != address)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(handle, &a->name, sizeof a->name);
    return CUDA_SUCCESS;
}

static CUresult import(identity name, allocation **opened)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)name.process, name.file);
    int file = open(path, O_RDWR | O_CLOEXEC);
    identity found;
    bool exists = file >= 0 && pread(file, &found, sizeof found, 0) == sizeof found &&
                  found.serial == name.serial;
    if (exists) {
        *opened = map(IMPORTED, name, file);
        atomic_fetch_add(&(*opened)->mapping->importers, 1);
    }
    if (file >= 0)
        close(file);
    return exists ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    CALL(NEEDS_CONTEXT);
    identity name;
    memcpy(&name, &handle, sizeof name);
    if (flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS || name.process <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (name.process == getpid())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (name.device != current_context()->device && !setting("STANDIN_PEERS", 1))
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    allocation *a = allocations;
    while (a && !(a->kind == IMPORTED && a->name.process == name.process &&
                  a->name.serial == name.serial && a->made.id == current_context()->id))
        a = a->next;
    CUresult result = a ? CUDA_SUCCESS : import(name, &a);
    if (result)
        return result;
    a->opens++;
    *address = a->address;
    return CUDA_SUCCESS;
}

/* It does not wait, so work that is still queued on the memory faults. */
CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
    CALL(NEEDS_CONTEXT);
    allocation *a = holding(address);
    if (!a || a->kind != IMPORTED || a->address != address)
        violation("%#llx was closed, but is not from cuIpcOpenMemHandle", address);
    if (--a->opens == 0) {
        atomic_fetch_sub(&a->mapping->importers, 1);
        unmap(a);
    }
    return CUDA_SUCCESS;
}
