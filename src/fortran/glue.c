/* What the Fortran modules need from C to make and use ops. */
#include "handles.h"

#include <redop.h>
#include <stdint.h>

int rdp_fortran_combine(const void *in, void *inout, int64_t count, MPI_Fint type, void *closure);
void rdp_fortran_release(void *closure);

static int call_closure(const void *in, void *inout, size_t count, MPI_Datatype type, void *closure)
{
    return rdp_fortran_combine(in, inout, (int64_t)count, MPI_Type_c2f(type), closure);
}

int rdp_fortran_create(void *closure, bool commutes, redop_op **op)
{
    return redop_create(call_closure, closure, rdp_fortran_release, commutes ? REDOP_COMMUTES : 0,
                        op);
}

int rdp_fortran_wrap(MPI_Fint mpi_op, redop_op **op)
{
    return redop_wrap(TO_C(MPI_Op_f2c, MPI_OP_NULL, mpi_op, mpi_running()), op);
}

MPI_Fint rdp_fortran_mpi_op(const redop_op *op, MPI_Fint null)
{
    MPI_Op mpi_op = redop_mpi_op(op);
    return mpi_op == MPI_OP_NULL ? null : MPI_Op_c2f(mpi_op);
}

MPI_Fint rdp_fortran_mpi_type(const redop_op *op, MPI_Fint null)
{
    MPI_Datatype type = redop_mpi_type(op);
    return type == MPI_DATATYPE_NULL || !mpi_running() ? null : MPI_Type_c2f(type);
}

int rdp_fortran_fail(int code, const char *text, int length)
{
    return redop_fail(code, "%.*s", length, text);
}

int rdp_fortran_alloc(int64_t bytes, MPI_Fint comm, void **base)
{
    if (bytes < 0)
        return redop_fail(REDOP_ERR_ARG, "redop_alloc: bytes is %lld", (long long)bytes);
    return redop_alloc((size_t)bytes, comm_to_c(comm), base);
}

void *rdp_fortran_address(void *variable)
{
    return variable;
}
