#include "devices/wrap.h"
#include "core/reduce_local.h"
#include "devices/cpu/cpu.h"
#include "devices/cpu/loop.h"

#include <limits.h>

static int call_mpi_op(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    const redop_op *op = data;
    rdp_loop loop;
    const rdp_typemap *map;
    if (rdp_loop_of_builtin(op->mpi_op, type, &loop, &map))
        return rdp_loop_apply(&loop, map, in, inout, count);
    while (count > INT_MAX) {
        MPI_Aint lower_bound, extent;
        int status = RDP_MPI(MPI_Type_get_extent, type, &lower_bound, &extent);
        if (!status)
            status = rdp_mpi_reduce_local(in, inout, INT_MAX, type, op->mpi_op);
        if (status)
            return status;
        in = (const char *)in + extent * INT_MAX;
        inout = (char *)inout + extent * INT_MAX;
        count -= INT_MAX;
    }
    return rdp_mpi_reduce_local(in, inout, (int)count, type, op->mpi_op);
}

void rdp_wrap_init(redop_op *op, MPI_Op mpi_op, bool commutes)
{
    *op = (redop_op){.device = &rdp_cpu,
                     .fn = call_mpi_op,
                     .data = op,
                     .commutes = commutes,
                     .wraps = true,
                     .mpi_op = mpi_op,
                     .type = MPI_DATATYPE_NULL};
}

int redop_wrap(MPI_Op mpi_op, redop_op **op)
{
    int status = rdp_op_check_create("redop_wrap", 0, op);
    if (status)
        return status;
    if (mpi_op == MPI_OP_NULL)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_wrap: mpi_op is MPI_OP_NULL");
    if (mpi_op == MPI_REPLACE || mpi_op == MPI_NO_OP)
        return RDP_FAIL(REDOP_ERR_ARG,
                        "redop_wrap: MPI_REPLACE and MPI_NO_OP are for one-sided calls only");
    int commutes;
    status = RDP_MPI(MPI_Op_commutative, mpi_op, &commutes);
    if (status)
        return status;
    redop_op model;
    rdp_wrap_init(&model, mpi_op, commutes);
    status = rdp_op_create(&model, 0, op);
    if (!status)
        (*op)->data = *op;
    return status;
}
