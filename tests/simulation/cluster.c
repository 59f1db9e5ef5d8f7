/* Run by scripts/simulate. Checks one reduce and one allreduce of each size, and prints the
 * simulated seconds from a common start until the last rank is done.
 *
 *     cluster redop|mpi BYTES...
 */
#include <redop/kernel.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* clang-format off */
REDOP_KERNEL(sum,
    typedef double sum_elem;
    typedef void sum_state;
    static inline double sum_combine(double a, double b, const sum_state *s) { return a + b; }
)
/* clang-format on */

static int rank, ranks;

static void require(bool condition, const char *complaint)
{
    if (condition)
        return;
    fprintf(stderr, "cluster: rank %d: %s\n", rank, complaint);
    abort();
}

/* All ranks read one clock. */
static double start_together(void)
{
    double start = MPI_Wtime() + 1e-3;
    MPI_Allreduce(MPI_IN_PLACE, &start, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    nanosleep(&(struct timespec){0, (long)((start - MPI_Wtime()) * 1e9)}, NULL);
    return start;
}

/* By the MPI's own collective if op is NULL. */
static int reduce(const double *in, double *out, int count, redop_op *op, bool to_all)
{
    if (op)
        return to_all ? redop_allreduce(in, out, count, MPI_DOUBLE, op, MPI_COMM_WORLD)
                      : redop_reduce(in, out, count, MPI_DOUBLE, op, 0, MPI_COMM_WORLD);
    return to_all ? MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD)
                  : MPI_Reduce(in, out, count, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
}

static double measure(int count, redop_op *op, bool to_all)
{
    double *in = calloc(2 * (size_t)count, sizeof *in);
    require(in, "no memory");
    double *out = in + count;
    for (int i = 0; i < count; i++)
        in[i] = rank + i;
    double start = start_together();
    require(reduce(in, out, count, op, to_all) == 0, "the call failed");
    double seconds = MPI_Wtime() - start;
    for (int i = 0; i < count && (to_all || rank == 0); i++)
        require(out[i] == ranks * (i + (ranks - 1) / 2.0), "a wrong result");
    free(in);
    /* This message must not compete with a slower rank's. */
    nanosleep(&(struct timespec){1, 0}, NULL);
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(argc > 2, "usage: cluster redop|mpi BYTES...");
    redop_op *op = NULL;
    if (strcmp(argv[1], "redop") == 0)
        require(redop_create_kernel(&sum, NULL, REDOP_COMMUTES, &op) == 0, "no op");
    /* These set the communicator up. */
    for (int i = 0; i < 2; i++)
        measure(1, op, true);
    for (int to_all = 1; to_all >= 0; to_all--) {
        for (int i = 2; i < argc; i++) {
            long bytes = strtol(argv[i], NULL, 10);
            double seconds = measure((int)(bytes / (long)sizeof(double)), op, to_all);
            if (rank == 0)
                printf("%s %ld %.9f\n", to_all ? "allreduce" : "reduce", bytes, seconds);
        }
    }
    redop_free(&op);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
