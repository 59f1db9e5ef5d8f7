/* The capped sum in C, for speed.py to compare Numba's with. */
#include <redop/kernel.h>

REDOP_KERNEL(
    capped, typedef float capped_elem; typedef float capped_state;

    static inline float capped_combine(float a, float b, const float *cap) {
        return a + b < *cap ? a + b : *cap;
    })

/* The first call's cap is kept. */
int capped_allreduce(const float *send, float *recv, int count, float cap)
{
    static redop_op *op;
    int error = op ? 0 : redop_create_kernel(&capped, &cap, REDOP_COMMUTES, &op);
    return error ? error : redop_allreduce(send, recv, count, MPI_FLOAT, op, MPI_COMM_WORLD);
}
