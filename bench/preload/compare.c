/* Times float64 sums by their MPI_ names, which a preloaded library sees, against their PMPI_
 * names, which it does not. The two take turns in one run; a time is the median of the slowest
 * rank's.
 *
 *   preload-bench [LARGEST_BYTES] */
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_SAMPLES = 1001, MIN_SAMPLES = 7, DEFAULT_LARGEST = 64 << 20, MAX_LARGEST = 1 << 30 };

static int rank;
static double *input, *output;

/* Returns this rank's seconds. */
typedef double trial_fn(bool seen, int amount);

static void sum_to_all(bool seen, int count, MPI_Comm comm)
{
    (seen ? MPI_Allreduce : PMPI_Allreduce)(input, output, count, MPI_DOUBLE, MPI_SUM, comm);
}

static double one_reduce(bool seen, int count)
{
    double start = MPI_Wtime();
    (seen ? MPI_Reduce : PMPI_Reduce)(input, output, count, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    return MPI_Wtime() - start;
}

static double one_allreduce(bool seen, int count)
{
    double start = MPI_Wtime();
    sum_to_all(seen, count, MPI_COMM_WORLD);
    return MPI_Wtime() - start;
}

static double one_lifetime(bool seen, int calls)
{
    double start = MPI_Wtime();
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int i = 0; i < calls; i++)
        sum_to_all(seen, 1, comm);
    (seen ? MPI_Comm_free : PMPI_Comm_free)(&comm);
    return MPI_Wtime() - start;
}

static int ascending(const void *a, const void *b)
{
    double difference = *(const double *)a - *(const double *)b;
    return (difference > 0) - (difference < 0);
}

/* Prints a row, and returns how many times as fast the MPI_ names were. */
static double compare(trial_fn *trial, int amount, long label, long samples)
{
    static double times[2][MAX_SAMPLES];
    samples = samples > MAX_SAMPLES ? MAX_SAMPLES : samples < MIN_SAMPLES ? MIN_SAMPLES : samples;
    for (long i = -1; i < samples; i++) {
        for (int turn = 0; turn < 2; turn++) {
            bool seen = (i + turn) & 1;
            MPI_Barrier(MPI_COMM_WORLD);
            times[seen][i < 0 ? 0 : i] = trial(seen, amount);
        }
    }
    PMPI_Allreduce(MPI_IN_PLACE, times, 2 * MAX_SAMPLES, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    for (int seen = 0; seen < 2; seen++)
        qsort(times[seen], (size_t)samples, sizeof(double), ascending);
    double unseen = times[false][samples / 2], seen = times[true][samples / 2];
    if (rank == 0)
        printf("%10ld %12.3f %12.3f %9.2f\n", label, unseen * 1e6, seen * 1e6, unseen / seen);
    return unseen / seen;
}

static void print_heading(const char *title, const char *label)
{
    if (rank == 0)
        printf("\n%s\n%10s %12s %12s %9s\n", title, label, "PMPI_ (us)", "MPI_ (us)", "speed-up");
}

static void sweep(const char *title, trial_fn *trial, long largest)
{
    print_heading(title, "bytes");
    double logarithms = 0;
    int sizes = 0;
    for (long bytes = sizeof(double); bytes <= largest; bytes *= 2, sizes++)
        logarithms += log(compare(trial, (int)(bytes / sizeof(double)), bytes, largest / bytes));
    if (rank == 0)
        printf("geometric mean %31.2f\n", exp(logarithms / sizes));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char *rest = "";
    long largest = argc > 1 ? strtol(argv[1], &rest, 10) : DEFAULT_LARGEST;
    if (argc > 2 || *rest || largest < (long)sizeof(double) || largest > MAX_LARGEST) {
        if (rank == 0)
            fprintf(stderr, "usage: preload-bench [LARGEST_BYTES], from 8 to %d\n", MAX_LARGEST);
        MPI_Finalize();
        return 2;
    }
    input = malloc((size_t)largest);
    output = malloc((size_t)largest);
    if (!input || !output) {
        fprintf(stderr, "preload-bench: no memory for two buffers of %ld bytes\n", largest);
        return MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (size_t i = 0; i < (size_t)largest / sizeof(double); i++)
        input[i] = (double)i + rank;

    sweep("MPI_Reduce", one_reduce, largest);
    sweep("MPI_Allreduce", one_allreduce, largest);
    print_heading("A communicator's life: MPI_Comm_dup, 8-byte MPI_Allreduces, MPI_Comm_free",
                  "calls");
    static const int lives[] = {1, 3, 10, 30, 40, 100, 300, 1500, 10000};
    for (size_t i = 0; i < sizeof lives / sizeof *lives && lives[i] <= largest; i++)
        compare(one_lifetime, lives[i], lives[i], largest / 256 / lives[i]);
    free(input);
    free(output);
    return MPI_Finalize();
}
