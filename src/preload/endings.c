#include "preload/endings.h"
#include "core/runtime.h"
#include "preload/communicators.h"
#include "preload/in_use.h"
#include "preload/report.h"

int rdp_end_communicator(MPI_Comm *comm, int (*next)(MPI_Comm *))
{
    rdp_ending ending;
    rdp_ending_begin(&ending, comm ? *comm : MPI_COMM_NULL);
    int result = next(comm);
    rdp_ending_finish(&ending);
    return result;
}

/* MPI has ended, and a session may start it again. */
static void after_the_end(void)
{
    rdp_communicators_forget();
    rdp_forget_ops();
    rdp_report_print();
}

int rdp_finalize(int (*next)(void))
{
    rdp_report_prepare();
    if (rdp_session_count == 0)
        rdp_communicators_close_soon();
    int result = next();
    if (!rdp_mpi_usable())
        after_the_end();
    return result;
}

#ifdef WITH_SESSIONS

/* The other ranks will count on this one's part in the layer, so a failure is the program's. */
int rdp_open_session(MPI_Info info, MPI_Errhandler handler, MPI_Session *session,
                     int (*next)(MPI_Info, MPI_Errhandler, MPI_Session *))
{
    int result = next(info, handler, session);
    if (result != MPI_SUCCESS || !rdp_runtime_attach("redop-preload", *session))
        return result;
    PMPI_Session_call_errhandler(*session, MPI_ERR_NO_MEM);
    return MPI_ERR_NO_MEM;
}

int rdp_end_session(MPI_Session *session, int (*next)(MPI_Session *))
{
    if (!session || !rdp_session_is_open(*session))
        return next(session);
    bool is_last = rdp_session_count == 1;
    if (is_last)
        rdp_report_prepare();
    if (is_last && !rdp_world_usable())
        rdp_communicators_close_soon();
    (void)rdp_runtime_detach(*session);
    int result = next(session);
    if (!rdp_mpi_usable())
        after_the_end();
    return result;
}

#endif
