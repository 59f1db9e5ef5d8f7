/* MPICH 4.0 on UCX over TCP often hangs in MPI_Finalize, in any program: a rank asks a peer to
 * flush a connection when that peer has left UCX for good. Preloaded, this has every rank stop
 * answering before any starts to ask, so that each one's request goes out ahead of its answers. */
#include <mpi.h>
#include <unistd.h>

int MPI_Finalize(void)
{
    PMPI_Barrier(MPI_COMM_WORLD);
    usleep(500000);
    return PMPI_Finalize();
}
