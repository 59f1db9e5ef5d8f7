/* A plugin that reduces on a MIC device where it can, and otherwise says why not and uses the CPU.
 * plugin_host.c loads it. */
#include <redop/kernel.h>
#include <stdio.h>

REDOP_KERNEL(
    capped, typedef double capped_elem; typedef struct { double cap; } capped_state;

    static inline capped_elem capped_combine(capped_elem a, capped_elem b, const capped_state *s) {
        return a + b < s->cap ? a + b : s->cap;
    })

/* Replaces each value, which is not negative, by its sum over all ranks, or by cap if that is less.
 * Returns where it combined, or NULL after a failure. */
const char *capped_sums(double *values, int count, double cap)
{
    redop_op *op = NULL;
    const char *where = "the CPU";
    int status = redop_create_kernel(&capped, &(capped_state){cap}, REDOP_COMMUTES, &op);
    if (!status) {
        int index;
        if (!redop_pick_device(REDOP_DEVICE_MIC, MPI_COMM_WORLD, &index) &&
            !redop_set_device(op, REDOP_DEVICE_MIC, index))
            where = "a MIC device";
        else
            fprintf(stderr, "staying on the CPU: %s\n", redop_last_error());
        status = redop_allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, op, MPI_COMM_WORLD);
    }
    if (status)
        fprintf(stderr, "capped_sums: %s\n", redop_last_error());
    redop_free(&op);
    return status ? NULL : where;
}
