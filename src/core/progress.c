#include "core/progress.h"
#include "core/runtime.h"

#include <mpi.h>
#include <stddef.h>

static _Thread_local unsigned prohibitions;

void rdp_progress_forbid(void)
{
    prohibitions++;
}

void rdp_progress_allow(void)
{
    prohibitions--;
}

bool rdp_progress_allowed(void)
{
    int level, is_main;
    if (prohibitions > 0 || !atomic_load(&rdp_running))
        return false;
    if (rdp_session_count > 0 && rdp_sessions_admit_thread())
        return true;
    if (!rdp_world_usable() || PMPI_Query_thread(&level))
        return false;
    return level >= MPI_THREAD_SERIALIZED || (!PMPI_Is_thread_main(&is_main) && is_main);
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    status->MPI_ERROR = MPI_SUCCESS;
    return MPI_SUCCESS;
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

/* Testing an incomplete request drives MPI, where a probe that finds a message does not. Each call
 * makes its own, so threads share nothing and nothing is left for MPI_Finalize. */
void rdp_mpi_progress(void)
{
    MPI_Request request;
    if (!rdp_progress_allowed() || PMPI_Grequest_start(query, release, cancel, NULL, &request))
        return;
    int done;
    rdp_progress_forbid();
    PMPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (!PMPI_Grequest_complete(request))
        PMPI_Wait(&request, MPI_STATUS_IGNORE);
    rdp_progress_allow();
}
