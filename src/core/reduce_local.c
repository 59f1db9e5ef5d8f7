#include "core/reduce_local.h"
#include "core/error.h"
#include "core/runtime.h"

#include <string.h>

#if defined(OPEN_MPI) && defined(MPI_SESSION_NULL)
/* Open MPI's function looks its work up in MPI_COMM_SELF, and crashes where there is none. This is
 * what it would find. The count is an int or a size_t, by the release, and fits either. */
static int reduce_without_world(const void *in, void *inout, int count, MPI_Datatype type,
                                MPI_Op op)
{
    static _Atomic(void *) found;
    void *symbol = found ? found : (found = rdp_mpi_symbol("mca_coll_base_reduce_local"));
    if (!symbol)
        return RDP_FAIL(REDOP_ERR_MPI, "this Open MPI applies an MPI_Op only after MPI_Init");
    int (*reduce)(const void *, void *, size_t, MPI_Datatype, MPI_Op, void *module);
    memcpy(&reduce, &symbol, sizeof symbol);
    return rdp_mpi_result(reduce(in, inout, (size_t)count, type, op, NULL), "MPI_Reduce_local");
}
#endif

int rdp_mpi_reduce_local(const void *in, void *inout, int count, MPI_Datatype type, MPI_Op op)
{
#if defined(OPEN_MPI) && defined(MPI_SESSION_NULL)
    if (rdp_session_count > 0 && !rdp_world_usable())
        return reduce_without_world(in, inout, count, type, op);
#endif
    return RDP_MPI(PMPI_Reduce_local, in, inout, count, type, op);
}
