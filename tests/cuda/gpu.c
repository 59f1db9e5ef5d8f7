#include "gpu.h"

#include <redop/kernel.h>

/* clang-format off */
REDOP_KERNEL(twice_plus,
    typedef int32_t twice_plus_elem;
    typedef void twice_plus_state;

    static inline int32_t twice_plus_combine(int32_t a, int32_t b, const twice_plus_state *s)
    {
        return 2 * a + b;
    }
)
/* clang-format on */

const redop_kernel *const twice_plus_kernel = &twice_plus;

static CUdevice device;

void gpu_begin(void)
{
    CUcontext context;
    CU(cuInit(0));
    CU(cuDeviceGet(&device, 0));
    CU(cuDevicePrimaryCtxRetain(&context, device));
    CU(cuCtxPushCurrent(context));
}

void gpu_end(void)
{
    CUcontext context;
    CU(cuCtxPopCurrent(&context));
    CU(cuDevicePrimaryCtxRelease(device));
}

char *gpu_allocate(size_t bytes)
{
    CUdeviceptr address;
    CU(cuMemAlloc(&address, bytes));
    return (char *)address;
}

void gpu_free(void *pointer)
{
    CU(cuMemFree(ADDRESS(pointer)));
}

void gpu_write(void *to, const void *from, size_t bytes)
{
    CU(cuMemcpyHtoD(ADDRESS(to), from, bytes));
    CU(cuStreamSynchronize(NULL));
}

void gpu_read(void *to, const void *from, size_t bytes)
{
    CU(cuMemcpyDtoH(to, ADDRESS(from), bytes));
}

redop_op *gpu_op(const redop_kernel *kernel, size_t element_size, const void *state)
{
    redop_op *op;
    EXPECT_OK(redop_create_kernel_sized(kernel, element_size, state, 0, &op));
    EXPECT_OK(redop_set_device(op, REDOP_DEVICE_CUDA, 0));
    return op;
}

int gpu_fold(const redop_op *op, const void *const *sources, int n, void *out, size_t count)
{
    const rdp_binding *binding = op->binding;
    EXPECT(binding->combines, "%s is staged: %s", op->kernel->descriptor.name, redop_last_error());
    return binding->backend->fold(0, NULL, binding->program, op->kernel, sources, n, out, count);
}
