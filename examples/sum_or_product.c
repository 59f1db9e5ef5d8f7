/* One function becomes a sum op and a product op by its data alone.
 *
 *     mpiexec -n 4 sum_or_product */
#include <redop.h>

#include <stdio.h>
#include <stdlib.h>

enum arithmetic { SUM, PRODUCT };

static int combine(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    if (type != MPI_DOUBLE)
        return redop_fail(REDOP_ERR_OP, "this op takes MPI_DOUBLE");
    const enum arithmetic *arithmetic = data;
    const double *left = in;
    double *right = inout;
    for (size_t i = 0; i < count; i++)
        right[i] = *arithmetic == SUM ? left[i] + right[i] : left[i] * right[i];
    return 0;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    enum arithmetic add = SUM, multiply = PRODUCT;
    redop_op *sum_op = NULL, *product_op = NULL;
    if (redop_create(combine, &add, NULL, REDOP_COMMUTES, &sum_op) ||
        redop_create(combine, &multiply, NULL, REDOP_COMMUTES, &product_op)) {
        fprintf(stderr, "sum_or_product: %s\n", redop_last_error());
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }

    double mine = rank + 1, sum, product;
    MPI_Reduce(&mine, &sum, 1, MPI_DOUBLE, redop_mpi_op(sum_op), 0, MPI_COMM_WORLD);
    MPI_Reduce(&mine, &product, 1, MPI_DOUBLE, redop_mpi_op(product_op), 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("1 to %d: sum %.15g, product %.15g\n", size, sum, product);

    redop_free(&sum_op);
    redop_free(&product_op);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
