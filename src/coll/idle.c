#include "coll/idle.h"
#include "core/error.h"
#include "core/runtime.h"

#include <sched.h>

/* Some microseconds: longer than a peer takes over a chunk. */
enum { SPINS = 400 };

static int query(void *state, MPI_Status *status)
{
    (void)state;
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int release(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete)
{
    (void)complete;
    return release(state);
}

/* A probe would need a communicator of its own: one that finds a message makes no progress. */
int rdp_idler_start(rdp_idler *idler, bool crowded)
{
    *idler = (rdp_idler){crowded ? 0 : SPINS, MPI_REQUEST_NULL};
    return RDP_MPI(MPI_Grequest_start, query, release, cancel, NULL, &idler->progress);
}

void rdp_idler_stop(rdp_idler *idler)
{
    if (idler->progress != MPI_REQUEST_NULL && rdp_mpi_usable()) {
        MPI_Grequest_complete(idler->progress);
        MPI_Wait(&idler->progress, MPI_STATUS_IGNORE);
    }
    idler->progress = MPI_REQUEST_NULL;
}

void rdp_idle_slowly(rdp_idler *idler)
{
    int done;
    if (idler->progress != MPI_REQUEST_NULL)
        PMPI_Test(&idler->progress, &done, MPI_STATUS_IGNORE);
    sched_yield();
}
