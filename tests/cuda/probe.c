/* One process's first use of CUDA, for startup.py. It links no CUDA library.
 *
 *     probe cpu|cuda
 *
 * It prints redop_set_device's code and message, and the CUDA libraries that are loaded. */
#include <redop/kernel.h>

#include <link.h>
#include <stdio.h>
#include <string.h>

/* clang-format off */
REDOP_KERNEL(difference,
    typedef int difference_elem;
    typedef void difference_state;

    static inline int difference_combine(int a, int b, const difference_state *s)
    {
        return a - b;
    }
)
/* clang-format on */

static int print_if_cuda(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (strstr(object->dlpi_name, "/libcuda.") || strstr(object->dlpi_name, "/libnvrtc"))
        printf("loaded %s\n", object->dlpi_name);
    return 0;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    redop_op *op;
    if (argc != 2 || redop_create_kernel(&difference, NULL, 0, &op))
        return 1;
    redop_device kind = strcmp(argv[1], "cuda") == 0 ? REDOP_DEVICE_CUDA : REDOP_DEVICE_CPU;
    MPI_Barrier(MPI_COMM_WORLD);
    int status = redop_set_device(op, kind, 0);
    printf("code %d: %s\n", status, redop_last_error());

    /* A refusal is the same each time, and leaves the op working where it was. */
    int in = 7, inout = 2;
    bool sound = redop_set_device(op, kind, 0) == status &&
                 !redop_reduce_local(&in, &inout, 1, MPI_INT, op) && inout == 5;
    dl_iterate_phdr(print_if_cuda, NULL);
    redop_free(&op);
    MPI_Finalize();
    return !sound;
}
