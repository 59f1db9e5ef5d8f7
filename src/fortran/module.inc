! The body of both modules. HANDLE(kind) declares an MPI handle, and INDEX(handle) is its integer.
    use, intrinsic :: iso_c_binding, only: c_ptr, c_float, c_double, c_size_t, c_int8_t, &
        c_int32_t, c_int64_t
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
    public :: redop_scan, redop_exscan, redop_reduce_scatter, redop_alloc, redop_dealloc
    public :: redop_request, redop_ireduce, redop_iallreduce, redop_reduce_init, &
        redop_allreduce_init, redop_start, redop_wait, redop_test, redop_request_free
    public :: redop_merge_op, redop_merger, redop_create_merge, redop_output, redop_output_set, &
        redop_output_resize, redop_reducev, redop_allreducev, redop_create_union, &
        redop_create_intersection, redop_create_sparse_sum
    public :: REDOP_TYPE_INT8, REDOP_TYPE_INT16, REDOP_TYPE_INT32, REDOP_TYPE_INT64, &
        REDOP_TYPE_UINT8, REDOP_TYPE_UINT16, REDOP_TYPE_UINT32, REDOP_TYPE_UINT64, &
        REDOP_TYPE_FLOAT, REDOP_TYPE_DOUBLE, REDOP_TYPE_ACCUMULATOR, REDOP_TYPE_DOT_ACCUMULATOR, &
        REDOP_TYPE_INDEXED_FLOAT, REDOP_TYPE_INDEXED_DOUBLE, REDOP_SUM, REDOP_PRODUCT, REDOP_MIN, &
        REDOP_MAX, REDOP_LOGICAL_AND, REDOP_LOGICAL_OR, REDOP_BITWISE_AND, REDOP_BITWISE_OR, &
        REDOP_NAN_PROPAGATE, REDOP_NAN_IGNORE, REDOP_LARGEST, REDOP_SMALLEST, REDOP_NO_INDEX
    public :: redop_field, redop_indexed_float, redop_indexed_double, redop_moments, &
        redop_accumulator, redop_dot_accumulator, redop_sparse_double, redop_sparse_int64
    public :: redop_create_record, redop_create_min, redop_create_max, redop_create_argmin, &
        redop_create_argmax, redop_create_top_k, redop_create_moments, redop_create_float16_sum, &
        redop_create_bfloat16_sum, redop_create_exact_sum, redop_top_k_select, redop_moments_add, &
        redop_accumulator_add, redop_accumulator_merge, redop_accumulator_round, &
        redop_dot_accumulator_add, redop_dot_accumulator_merge, redop_dot_accumulator_round, &
        redop_field_of
    public :: redop_mpi_type, redop_exact_sum, redop_exact_dot, redop_quantiles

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

    interface redop_scan
        module procedure scan_32, scan_64
    end interface

    interface redop_exscan
        module procedure exscan_32, exscan_64
    end interface

    interface redop_reduce_scatter
        module procedure reduce_scatter_32, reduce_scatter_64
    end interface

    interface redop_ireduce
        module procedure ireduce_32, ireduce_64
    end interface

    interface redop_iallreduce
        module procedure iallreduce_32, iallreduce_64
    end interface

    interface redop_reduce_init
        module procedure reduce_init_32, reduce_init_64
    end interface

    interface redop_allreduce_init
        module procedure allreduce_init_32, allreduce_init_64
    end interface

    interface redop_reducev
        module procedure reducev_int32, reducev_int64, reducev_float, reducev_double, &
            reducev_sparse_double, reducev_sparse_int64, reducev_bytes, reducev_text
    end interface

    interface redop_allreducev
        module procedure allreducev_int32, allreducev_int64, allreducev_float, allreducev_double, &
            allreducev_sparse_double, allreducev_sparse_int64, allreducev_bytes, allreducev_text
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

    ! One element's datatype, owned by op. MPI_DATATYPE_NULL if op has none.
    function redop_mpi_type(op) result(converted)
        type(redop_op), intent(in) :: op
        HANDLE(MPI_Datatype) :: converted
        INDEX(converted) = rdp_fortran_mpi_type(op%handle, INDEX(MPI_DATATYPE_NULL))
    end function

    subroutine redop_exact_dot(x, y, dot, comm, ierror)
        real(c_double), intent(in) :: x(..), y(..)
        real(c_double), intent(inout) :: dot
        HANDLE(MPI_Comm), intent(in) :: comm
        integer, intent(out) :: ierror
        ierror = rdp_fortran_exact_dot(x, y, dot, INDEX(comm))
    end subroutine

    subroutine redop_quantiles(values, fractions, relative_error, policy, quantiles, comm, ierror)
        real(c_double), intent(in) :: values(..), fractions(:), relative_error
        integer, intent(in) :: policy
        real(c_double), intent(inout) :: quantiles(:)
        HANDLE(MPI_Comm), intent(in) :: comm
        integer, intent(out) :: ierror
        ierror = rdp_fortran_quantiles(values, fractions, size(fractions, kind=c_size_t), &
            relative_error, policy, quantiles, size(quantiles, kind=c_size_t), INDEX(comm))
    end subroutine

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
#define INCLUSIVE_SCAN scan_32
#define EXCLUSIVE_SCAN exscan_32
#define UNEVEN_SCATTER reduce_scatter_32
#define IREDUCE ireduce_32
#define IALLREDUCE iallreduce_32
#define REDUCE_INIT reduce_init_32
#define ALLREDUCE_INIT allreduce_init_32
#include "collectives.inc"

#define COUNT_KIND c_int64_t
#define REDUCE reduce_64
#define ALLREDUCE allreduce_64
#define SCATTER scatter_64
#define LOCAL local_64
#define INCLUSIVE_SCAN scan_64
#define EXCLUSIVE_SCAN exscan_64
#define UNEVEN_SCATTER reduce_scatter_64
#define IREDUCE ireduce_64
#define IALLREDUCE iallreduce_64
#define REDUCE_INIT reduce_init_64
#define ALLREDUCE_INIT allreduce_init_64
#include "collectives.inc"

#define DIMENSIONS (:)
#define SEND_COUNT size(sendbuf, kind=c_size_t)
#define SIZED_COPY copy(bytes / (storage_size(copy) / 8))
#define REDUCEV reducev_int32
#define ALLREDUCEV allreducev_int32
#define TAKE take_int32
#define SEND_TYPE integer(c_int32_t)
#define MERGED_TYPE integer(c_int32_t)
#define TYPE_CODE REDOP_TYPE_INT32
#include "merges.inc"
#define REDUCEV reducev_int64
#define ALLREDUCEV allreducev_int64
#define TAKE take_int64
#define SEND_TYPE integer(c_int64_t)
#define MERGED_TYPE integer(c_int64_t)
#define TYPE_CODE REDOP_TYPE_INT64
#include "merges.inc"
#define REDUCEV reducev_float
#define ALLREDUCEV allreducev_float
#define TAKE take_float
#define SEND_TYPE real(c_float)
#define MERGED_TYPE real(c_float)
#define TYPE_CODE REDOP_TYPE_FLOAT
#include "merges.inc"
#define REDUCEV reducev_double
#define ALLREDUCEV allreducev_double
#define TAKE take_double
#define SEND_TYPE real(c_double)
#define MERGED_TYPE real(c_double)
#define TYPE_CODE REDOP_TYPE_DOUBLE
#include "merges.inc"
#define REDUCEV reducev_sparse_double
#define ALLREDUCEV allreducev_sparse_double
#define TAKE take_sparse_double
#define SEND_TYPE type(redop_sparse_double)
#define MERGED_TYPE type(redop_sparse_double)
#define TYPE_CODE RDP_TYPE_SPARSE_DOUBLE
#include "merges.inc"
#define REDUCEV reducev_sparse_int64
#define ALLREDUCEV allreducev_sparse_int64
#define TAKE take_sparse_int64
#define SEND_TYPE type(redop_sparse_int64)
#define MERGED_TYPE type(redop_sparse_int64)
#define TYPE_CODE RDP_TYPE_SPARSE_INT64
#include "merges.inc"
#define REDUCEV reducev_bytes
#define ALLREDUCEV allreducev_bytes
#define TAKE take_bytes
#define SEND_TYPE type(*)
#define MERGED_TYPE integer(c_int8_t)
#define TYPE_CODE RDP_TYPE_OTHER
#include "merges.inc"
#undef DIMENSIONS
#undef SEND_COUNT
#undef SIZED_COPY

#define DIMENSIONS
#define SEND_COUNT 1_c_size_t
#define SIZED_COPY character(bytes) :: copy
#define REDUCEV reducev_text
#define ALLREDUCEV allreducev_text
#define TAKE take_text
#define SEND_TYPE character(*)
#define MERGED_TYPE character(:)
#define TYPE_CODE RDP_TYPE_TEXT
#include "merges.inc"
