#include "preload/endings.h"
#include "preload/communicators.h"
#include "preload/report.h"

int rdp_end_communicator(MPI_Comm *comm, int (*next)(MPI_Comm *))
{
    rdp_ending ending;
    rdp_ending_begin(&ending, comm ? *comm : MPI_COMM_NULL);
    int result = next(comm);
    rdp_ending_finish(&ending);
    return result;
}

int rdp_finalize(int (*next)(void))
{
    rdp_report_prepare();
    rdp_communicators_close_soon();
    int result = next();
    rdp_communicators_close();
    rdp_report_print();
    return result;
}
