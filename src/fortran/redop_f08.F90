! redop for programs that `use mpi_f08`: handles are derived types.
module redop_f08
    ! Meson would not see these in module.inc.
    use redop_base
    use redop_elements
    use redop_merging
    use redop_ready_made
    use redop_requests
    use mpi_f08, only: MPI_Comm, MPI_Datatype, MPI_Op, MPI_OP_NULL, MPI_DATATYPE_NULL, MPI_COMM_SELF
#define HANDLE(kind) type(kind)
#define INDEX(handle) handle%MPI_VAL
#include "module.inc"
end module
