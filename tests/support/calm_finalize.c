/* MPICH 4.0 on UCX over TCP often hangs in MPI_Finalize, in any program: closing a connection waits
 * for a peer that has left UCX for good. Preloaded, this leaves the connections open until MPICH
 * destroys its worker, which it does once every rank has come that far. */
#include <stddef.h>

void *ucp_disconnect_nb(void *endpoint)
{
    (void)endpoint;
    return NULL;
}
