! redop for programs that `use mpi_f08`: handles are derived types.
module redop_f08
    use redop_base ! Meson would not see this in module.inc
    use mpi_f08, only: MPI_Comm, MPI_Datatype, MPI_Op, MPI_OP_NULL, MPI_COMM_SELF
#define HANDLE(kind) type(kind)
#define INDEX(handle) handle%MPI_VAL
#include "module.inc"
end module
