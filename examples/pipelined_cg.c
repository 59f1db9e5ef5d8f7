/* Solves Poisson's equation on the unit square by the pipelined conjugate gradients of Ghysels and
 * Vanroose. An iteration has one reduction, of two dot products and a maximum, and the matrix
 * product runs while that is under way.
 *
 *     mpiexec -n 4 pipelined_cg */
#include <redop.h>
#include <redop/ops.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 100, MAX_ITERATIONS = 10 * SIDE };
#define RESIDUAL_WANTED 1e-12
#define ERROR_ALLOWED 1e-9

/* This rank's rows of the grid. */
typedef struct {
    int first, rows, above, below;
} strip;

/* Rows 1 to `rows` and columns 1 to SIDE are this rank's. Around them lie the neighbours' nearest
 * rows, and the zeros of the boundary. */
typedef double row[SIDE + 2];

typedef struct {
    double rr, wr, largest;
} norms;

static void give_up(const char *why)
{
    fprintf(stderr, "pipelined_cg: %s\n", why);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

static void check(int status)
{
    if (status != REDOP_SUCCESS)
        give_up(redop_last_error());
}

static row *new_vector(const strip *mine)
{
    row *vector = calloc((size_t)mine->rows + 2, sizeof(row));
    if (!vector)
        give_up("out of memory");
    return vector;
}

/* The five-point Laplacian. */
static void multiply(const strip *mine, row *in, row *out)
{
    MPI_Sendrecv(in[1], SIDE + 2, MPI_DOUBLE, mine->above, 0, in[mine->rows + 1], SIDE + 2,
                 MPI_DOUBLE, mine->below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(in[mine->rows], SIDE + 2, MPI_DOUBLE, mine->below, 0, in[0], SIDE + 2, MPI_DOUBLE,
                 mine->above, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 1; i <= mine->rows; i++)
        for (int j = 1; j <= SIDE; j++)
            out[i][j] = 4 * in[i][j] - in[i - 1][j] - in[i + 1][j] - in[i][j - 1] - in[i][j + 1];
}

static norms local_norms(const strip *mine, row *r, row *w)
{
    norms local = {0, 0, 0};
    for (int i = 1; i <= mine->rows; i++)
        for (int j = 1; j <= SIDE; j++) {
            local.rr += r[i][j] * r[i][j];
            local.wr += w[i][j] * r[i][j];
            local.largest = fmax(local.largest, fabs(r[i][j]));
        }
    return local;
}

static redop_op *create_norms_op(void)
{
    static const redop_field fields[] = {
        {offsetof(norms, rr), REDOP_TYPE_DOUBLE, 1, REDOP_SUM},
        {offsetof(norms, wr), REDOP_TYPE_DOUBLE, 1, REDOP_SUM},
        {offsetof(norms, largest), REDOP_TYPE_DOUBLE, 1, REDOP_MAX},
    };
    redop_op *op = NULL;
    check(redop_create_record(fields, 3, sizeof(norms), &op));
    return op;
}

/* x starts as zero, and r as the right-hand side. Returns the number of iterations. */
static int solve(const strip *mine, row *x, row *r)
{
    /* p is the search direction. Updates keep w = Ar, s = Ap and z = As, and q is Aw. */
    row *p = new_vector(mine), *w = new_vector(mine), *s = new_vector(mine);
    row *z = new_vector(mine), *q = new_vector(mine);
    redop_op *op = create_norms_op();
    multiply(mine, r, w);

    double alpha = 1, last_rr = 1;
    int iteration = 0;
    for (; iteration < MAX_ITERATIONS; iteration++) {
        norms local = local_norms(mine, r, w), all;
        redop_request *request = NULL;
        check(redop_iallreduce(&local, &all, 1, redop_mpi_type(op), op, MPI_COMM_WORLD, &request));
        multiply(mine, w, q);
        check(redop_wait(&request));
        if (all.largest <= RESIDUAL_WANTED)
            break;

        double beta = iteration ? all.rr / last_rr : 0;
        alpha = all.rr / (all.wr - beta * all.rr / alpha);
        last_rr = all.rr;
        for (int i = 1; i <= mine->rows; i++)
            for (int j = 1; j <= SIDE; j++) {
                z[i][j] = q[i][j] + beta * z[i][j];
                s[i][j] = w[i][j] + beta * s[i][j];
                p[i][j] = r[i][j] + beta * p[i][j];
                x[i][j] += alpha * p[i][j];
                r[i][j] -= alpha * s[i][j];
                w[i][j] -= alpha * z[i][j];
            }
    }

    redop_free(&op);
    free(p), free(w), free(s), free(z), free(q);
    return iteration;
}

/* The solution is bump(x) bump(y), for which the five-point Laplacian is exact. */
static double bump(int place)
{
    double t = (double)place / (SIDE + 1);
    return t * (1 - t);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size > SIDE)
        give_up("there are more ranks than rows");
    int first = SIDE * rank / size;
    const strip mine = {first, SIDE * (rank + 1) / size - first,
                        rank > 0 ? rank - 1 : MPI_PROC_NULL,
                        rank + 1 < size ? rank + 1 : MPI_PROC_NULL};

    row *x = new_vector(&mine), *b = new_vector(&mine);
    for (int i = 1; i <= mine.rows; i++)
        for (int j = 1; j <= SIDE; j++)
            b[i][j] = 2 * (bump(mine.first + i) + bump(j)) / ((SIDE + 1) * (SIDE + 1));
    int iterations = solve(&mine, x, b);

    /* A sum, unlike fmax, lets no NaN slip by. */
    double squares = 0;
    for (int i = 1; i <= mine.rows; i++)
        for (int j = 1; j <= SIDE; j++)
            squares += pow(x[i][j] - bump(mine.first + i) * bump(j), 2);
    MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    double error = sqrt(squares) / SIDE;
    int right = iterations < MAX_ITERATIONS && error <= ERROR_ALLOWED;
    if (rank == 0)
        printf("%d iterations, RMS error %.1e: %s\n", iterations, error, right ? "right" : "WRONG");

    free(x), free(b);
    MPI_Finalize();
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
