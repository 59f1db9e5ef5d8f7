! redop for programs that `use mpi`: handles are integers.
module redop
    ! Meson would not see these in module.inc.
    use redop_base
    use redop_elements
    use redop_merging
    use redop_ready_made
    use redop_requests
    use mpi, only: MPI_OP_NULL, MPI_DATATYPE_NULL, MPI_COMM_SELF
#define HANDLE(kind) integer
#define INDEX(handle) handle
#include "module.inc"
end module
