// The part of a plugin that nvcc compiles: a kernel of the application's own, and a redop kernel.
#include "plugin.h"

#include <redop/kernel.h>

__global__ void double_all(long *values)
{
    values[threadIdx.x] *= 2;
}

REDOP_KERNEL(
    long_sum, typedef long long_sum_elem; typedef void long_sum_state;

    static inline long long_sum_combine(long a, long b, const long_sum_state *s) { return a + b; })

// Never called, since the stand-in driver cannot run nvcc's code. It makes the CUDA runtime
// register that code on loading, and withdraw it on unloading.
extern "C" void launch_double_all(long *values)
{
    double_all<<<1, LENGTH>>>(values);
}

extern "C" int sum_on_cuda(long *values)
{
    redop_op *op = nullptr;
    int status = redop_create_kernel(&long_sum, nullptr, REDOP_COMMUTES, &op);
    if (!status)
        status = redop_set_device(op, REDOP_DEVICE_CUDA, 0);
    if (!status)
        MPI_Allreduce(MPI_IN_PLACE, values, LENGTH, MPI_LONG, redop_mpi_op(op), MPI_COMM_WORLD);
    redop_free(&op);
    return status;
}
