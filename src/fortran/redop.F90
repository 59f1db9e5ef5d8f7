! redop for programs that `use mpi`: handles are integers.
module redop
    use redop_base ! Meson would not see this in module.inc
    use mpi, only: MPI_OP_NULL, MPI_COMM_SELF
#define HANDLE(kind) integer
#define INDEX(handle) handle
#include "module.inc"
end module
