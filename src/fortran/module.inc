! The body of both modules. HANDLE(kind) declares an MPI handle, and INDEX(handle) is its integer.
    use, intrinsic :: iso_c_binding, only: c_ptr, c_double, c_size_t, c_int32_t, c_int64_t
    implicit none
    private

    public :: REDOP_SUCCESS, REDOP_ERR_ARG, REDOP_ERR_STATE, REDOP_ERR_NO_MEMORY, &
        REDOP_ERR_SETTING, REDOP_ERR_LIMIT, REDOP_ERR_TYPE, REDOP_ERR_OP, REDOP_ERR_MPI, &
        REDOP_ERR_MISMATCH, REDOP_ERR_ABI, REDOP_ERR_NO_DEVICE, REDOP_ERR_DEVICE, &
        REDOP_ERR_COMPILE, REDOP_ERR_UNSOUND
    public :: redop_strerror, redop_last_error, redop_fail
    public :: redop_error_handler, redop_set_error_handler
    public :: redop_op, redop_closure, redop_create, redop_wrap, redop_mpi_op, redop_free
    public :: redop_reduce, redop_allreduce, redop_reduce_scatter_block, redop_reduce_local
    public :: redop_alloc, redop_dealloc, redop_exact_sum

    ! A procedure with its own data: extend this type with the data, and bind combine.
    type, abstract :: redop_closure
    contains
        procedure(combine), deferred :: combine
    end type

    abstract interface
        ! inoutvec(i) = invec(i) (op) inoutvec(i), where invec comes from the lower ranks. Returns
        ! REDOP_SUCCESS, or the result of redop_fail. It may run on several threads at once.
        integer function combine(self, invec, inoutvec, count, datatype)
            import
            class(redop_closure), intent(in) :: self
            type(c_ptr), intent(in) :: invec, inoutvec
            integer(c_int64_t), intent(in) :: count
            HANDLE(MPI_Datatype), intent(in) :: datatype
        end function
    end interface

    type, extends(rdp_callable) :: adapter
        class(redop_closure), allocatable :: closure
    contains
        procedure :: call => call_closure
    end type

    interface redop_reduce
        module procedure reduce_32, reduce_64
    end interface

    interface redop_allreduce
        module procedure allreduce_32, allreduce_64
    end interface

    interface redop_reduce_scatter_block
        module procedure scatter_32, scatter_64
    end interface

    interface redop_reduce_local
        module procedure local_32, local_64
    end interface

    ! One procedure for each rank: in gfortran's assumed-rank arrays, a(5:3) looks like a(*).
    interface redop_exact_sum
        module procedure sum_0, sum_1, sum_2, sum_3, sum_4, sum_5, sum_6, sum_7
    end interface

contains

    recursive integer function call_closure(self, invec, inoutvec, count, datatype) result(status)
        class(adapter), intent(in) :: self
        type(c_ptr), intent(in) :: invec, inoutvec
        integer(c_int64_t), intent(in) :: count
        integer, intent(in) :: datatype
        HANDLE(MPI_Datatype) :: converted
        INDEX(converted) = datatype
        status = self%closure%combine(invec, inoutvec, count, converted)
    end function

    ! The op keeps a copy of closure, which is finalized when C would call free_data.
    subroutine redop_create(closure, commutes, op, ierror)
        class(redop_closure), intent(in) :: closure
        logical, intent(in) :: commutes
        type(redop_op), intent(inout) :: op
        integer, intent(out) :: ierror
        type(adapter), allocatable :: copy
        type(rdp_box), pointer :: box
        allocate (copy, stat=ierror)
        if (ierror == 0) allocate (copy%closure, source=closure, stat=ierror)
        if (ierror == 0) allocate (box, stat=ierror)
        if (ierror /= 0) then
            ierror = rdp_fail(REDOP_ERR_NO_MEMORY, 'redop_create: no memory to copy the closure')
            return
        end if
        call move_alloc(copy, box%callable)
        ierror = rdp_create(box, commutes, op)
    end subroutine

    subroutine redop_wrap(wrapped, op, ierror)
        HANDLE(MPI_Op), intent(in) :: wrapped
        type(redop_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = rdp_fortran_wrap(INDEX(wrapped), op%handle)
    end subroutine

    ! Owned by op. MPI_OP_NULL if op is empty.
    function redop_mpi_op(op) result(converted)
        type(redop_op), intent(in) :: op
        HANDLE(MPI_Op) :: converted
        INDEX(converted) = rdp_fortran_mpi_op(op%handle, INDEX(MPI_OP_NULL))
    end function

    subroutine redop_alloc(bytes, comm, baseptr, ierror)
        integer(c_int64_t), intent(in) :: bytes
        HANDLE(MPI_Comm), intent(in) :: comm
        type(c_ptr), intent(inout) :: baseptr
        integer, intent(out) :: ierror
        ierror = rdp_fortran_alloc(bytes, INDEX(comm), baseptr)
    end subroutine

#define EXACT_SUM sum_0
#define VALUES values
#include "exact_sum.inc"
#define EXACT_SUM sum_1
#define VALUES values(:)
#include "exact_sum.inc"
#define EXACT_SUM sum_2
#define VALUES values(:, :)
#include "exact_sum.inc"
#define EXACT_SUM sum_3
#define VALUES values(:, :, :)
#include "exact_sum.inc"
#define EXACT_SUM sum_4
#define VALUES values(:, :, :, :)
#include "exact_sum.inc"
#define EXACT_SUM sum_5
#define VALUES values(:, :, :, :, :)
#include "exact_sum.inc"
#define EXACT_SUM sum_6
#define VALUES values(:, :, :, :, :, :)
#include "exact_sum.inc"
#define EXACT_SUM sum_7
#define VALUES values(:, :, :, :, :, :, :)
#include "exact_sum.inc"

#define COUNT_KIND c_int32_t
#define REDUCE reduce_32
#define ALLREDUCE allreduce_32
#define SCATTER scatter_32
#define LOCAL local_32
#include "collectives.inc"

#define COUNT_KIND c_int64_t
#define REDUCE reduce_64
#define ALLREDUCE allreduce_64
#define SCATTER scatter_64
#define LOCAL local_64
#include "collectives.inc"
