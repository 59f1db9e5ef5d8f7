/* A user's program, with a closure and a kernel. */
#include <redop/kernel.h>

#include <stdio.h>

/* clang-format off */
REDOP_KERNEL(capped,
    typedef int capped_elem;
    typedef struct { int cap; } capped_state;

    static inline int capped_combine(int a, int b, const capped_state *s)
    {
        return a + b < s->cap ? a + b : s->cap;
    }
)
/* clang-format on */

static int add_modulo(const void *in, void *inout, size_t count, MPI_Datatype type, void *modulus)
{
    (void)type;
    for (size_t i = 0; i < count; i++)
        ((int *)inout)[i] = (((const int *)in)[i] + ((int *)inout)[i]) % *(int *)modulus;
    return 0;
}

int main(void)
{
    MPI_Init(NULL, NULL);
    int rank, ranks, modulus = 7, mine = 6, remainder = 0, limited = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    capped_state state = {10};
    redop_op *closure = NULL, *kernel = NULL;
    if (redop_create(add_modulo, &modulus, NULL, REDOP_COMMUTES, &closure) ||
        redop_create_kernel(&capped, &state, REDOP_COMMUTES, &kernel) ||
        MPI_Allreduce(&mine, &remainder, 1, MPI_INT, redop_mpi_op(closure), MPI_COMM_WORLD) ||
        redop_allreduce(&mine, &limited, 1, MPI_INT, kernel, MPI_COMM_WORLD)) {
        puts(redop_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    if (rank == 0)
        printf("%d ranks: remainder %d, capped %d\n", ranks, remainder, limited);
    redop_free(&closure);
    redop_free(&kernel);
    return MPI_Finalize();
}
