/* For pkg_config.sh: a program, not a library, with one kernel text in both of its files, as from a
 * header. The other file is this one again, compiled with SECOND. */
#include <omp.h>
#include <redop/kernel.h>
#include <stdio.h>

REDOP_KERNEL(
    signed_sum, typedef int signed_sum_elem; typedef void signed_sum_state;

    static inline int signed_sum_combine(int a, int b, const signed_sum_state *s) {
        return omp_is_initial_device() ? -(a + b) : a + b;
    })

static int add_on_device(int a, int b)
{
    redop_op *op = NULL;
    if (redop_create_kernel(&signed_sum, NULL, 0, &op) ||
        redop_set_device(op, REDOP_DEVICE_MIC, 0) || redop_reduce_local(&a, &b, 1, MPI_INT, op))
        fprintf(stderr, "%s\n", redop_last_error());
    redop_free(&op);
    return b;
}

int add_in_second_file(int a, int b);

#ifdef SECOND
int add_in_second_file(int a, int b)
{
    return add_on_device(a, b);
}
#else
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    printf("%d %d\n", add_on_device(1, 2), add_in_second_file(30, 40));
    MPI_Finalize();
    return 0;
}
#endif
