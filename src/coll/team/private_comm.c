#include "coll/team/private_comm.h"
#include "coll/team/agree.h"
#include "coll/transport/insist.h"
#include "core/runtime.h"
#include "core/vendor.h"

#include <string.h>

#ifdef OPEN_MPI
/* Open MPI makes communicators with nonblocking collectives on the parent, which get mixed up with
 * those of a pending MPI_Comm_idup. MPI_Comm_create_group uses messages instead, and below its
 * check of the arguments it takes a negative tag, which no wildcard of the program's matches. */
static bool create_by_messages(MPI_Comm comm, MPI_Comm *made, int *result)
{
    enum { UNUSED_NEGATIVE_TAG = -5 };
    int (*create)(MPI_Comm, MPI_Group, int, MPI_Comm *), inter;
    void *symbol = rdp_mpi_symbol("ompi_comm_create_group");
    if (!symbol || RDP_MPI_INSIST(MPI_Comm_test_inter, comm, &inter) || inter)
        return false;
    memcpy(&create, &symbol, sizeof symbol);
    MPI_Group group;
    *result = RDP_MPI_INSIST(MPI_Comm_group, comm, &group);
    if (*result == MPI_SUCCESS) {
        *result = create(comm, group, UNUSED_NEGATIVE_TAG, made);
        MPI_Group_free(&group);
    }
    return true;
}
#endif

/* The program's error handler is set aside only where no other thread can be in MPI. */
static int split(MPI_Comm comm, MPI_Comm *made)
{
    int level = MPI_THREAD_MULTIPLE;
    MPI_Errhandler handler;
    if (!rdp_sessions_are_threaded)
        MPI_Query_thread(&level);
    if (level == MPI_THREAD_MULTIPLE || MPI_Comm_get_errhandler(comm, &handler))
        return PMPI_Comm_split(comm, 0, 0, made);
    MPI_Comm_set_errhandler(comm, rdp_errors_return());
    int result = PMPI_Comm_split(comm, 0, 0, made);
    RDP_MPI_INSIST(MPI_Comm_set_errhandler, comm, handler);
    MPI_Errhandler_free(&handler);
    return result;
}

MPI_Comm rdp_private_comm(MPI_Comm comm)
{
    MPI_Comm made = MPI_COMM_NULL;
    int result;
#ifdef OPEN_MPI
    if (!create_by_messages(comm, &made, &result))
#endif
        result = split(comm, &made);
    bool exists = result == MPI_SUCCESS;
    if (exists)
        result = MPI_Comm_set_errhandler(made, rdp_errors_return());
    if (!rdp_compare_ranks(comm, result ? REDOP_ERR_MPI : REDOP_SUCCESS, NULL, 0).status)
        return made;
    if (exists)
        PMPI_Comm_free(&made);
    return MPI_COMM_NULL;
}
