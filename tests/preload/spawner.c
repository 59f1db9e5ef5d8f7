/* Starts a copy of itself without the layer, and reduces enough with it to earn a set-up. */
#include <mpi.h>
#include <stdio.h>

enum { COUNT = 8 << 20 };
static int data[COUNT];

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm other, both;
    MPI_Comm_get_parent(&other);
    int is_child = other != MPI_COMM_NULL, size;
    if (!is_child)
        MPI_Comm_spawn("env", (char *[]){"-u", "LD_PRELOAD", argv[0], NULL}, 1, MPI_INFO_NULL, 0,
                       MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(other, is_child, &both);
    MPI_Comm_size(both, &size);
    data[COUNT - 1] = 1;
    MPI_Allreduce(MPI_IN_PLACE, data, COUNT, MPI_INT, MPI_SUM, both);
    MPI_Comm_free(&both);
    MPI_Comm_disconnect(&other);
    MPI_Finalize();
    if (data[COUNT - 1] != size)
        return 1;
    puts("all right");
    return 0;
}
