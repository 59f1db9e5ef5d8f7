! Not for direct use. What the modules redop and redop_f08 share: ops, errors, and the way into
! C's collectives.
module redop_base
    use, intrinsic :: iso_c_binding
    implicit none
    private

    integer, parameter, public :: REDOP_SUCCESS = 0, REDOP_ERR_ARG = 1, REDOP_ERR_STATE = 2, &
        REDOP_ERR_NO_MEMORY = 3, REDOP_ERR_SETTING = 4, REDOP_ERR_LIMIT = 5, REDOP_ERR_TYPE = 6, &
        REDOP_ERR_OP = 7, REDOP_ERR_MPI = 8, REDOP_ERR_MISMATCH = 9, REDOP_ERR_ABI = 10, &
        REDOP_ERR_NO_DEVICE = 11, REDOP_ERR_DEVICE = 12, REDOP_ERR_COMPILE = 13, &
        REDOP_ERR_UNSOUND = 14

    ! As in call.h.
    integer(c_int), parameter, public :: RDP_REDUCE = 0, RDP_ALLREDUCE = 1, &
        RDP_REDUCE_SCATTER_BLOCK = 2, RDP_REDUCE_LOCAL = 3, RDP_SCAN = 4, RDP_EXSCAN = 5, &
        RDP_IREDUCE = 7, RDP_IALLREDUCE = 8, RDP_REDUCE_INIT = 9, RDP_ALLREDUCE_INIT = 10

    ! handle is C's redop_op *, so an op can be passed to C and back.
    type, public, bind(C) :: redop_op
        type(c_ptr) :: handle = c_null_ptr
    end type

    ! Either module's redop_closure, seen with integer handles.
    type, public, abstract :: rdp_callable
    contains
        procedure(rdp_call), deferred :: call
    end type

    ! C can hold a pointer to this, though not to a polymorphic object.
    type, public :: rdp_box
        class(rdp_callable), allocatable :: callable
    end type

    abstract interface
        integer function rdp_call(self, invec, inoutvec, count, datatype)
            import :: rdp_callable, c_ptr, c_int64_t
            class(rdp_callable), intent(in) :: self
            type(c_ptr), intent(in) :: invec, inoutvec
            integer(c_int64_t), intent(in) :: count
            integer, intent(in) :: datatype
        end function

        ! Returns .true. to let a plain MPI reduction go on with a spoiled result.
        logical function redop_error_handler(code, message)
            integer, intent(in) :: code
            character(*), intent(in) :: message
        end function
    end interface

    procedure(redop_error_handler), pointer :: error_handler => null()

    interface
        integer(c_int) function rdp_fortran_create(box, commutes, op) bind(C)
            import
            type(c_ptr), value :: box
            logical(c_bool), value :: commutes
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function rdp_fortran_wrap(mpi_op, op) bind(C)
            import
            integer(c_int), value :: mpi_op
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function rdp_fortran_mpi_op(op, null) bind(C)
            import
            type(c_ptr), value :: op
            integer(c_int), value :: null
        end function

        integer(c_int) function rdp_fortran_mpi_type(op, null) bind(C)
            import
            type(c_ptr), value :: op
            integer(c_int), value :: null
        end function

        integer(c_int) function rdp_fortran_fail(code, text, length) bind(C)
            import
            integer(c_int), value :: code, length
            character(kind=c_char), intent(in) :: text(*)
        end function

        integer(c_int) function rdp_fortran_alloc(bytes, comm, base) bind(C)
            import
            integer(c_int64_t), value :: bytes
            integer(c_int), value :: comm
            type(c_ptr), intent(inout) :: base
        end function

        integer(c_int) function rdp_fortran_collective(kind, sendbuf, recvbuf, count, datatype, &
                                                       op, root, comm) bind(C)
            import
            integer(c_int), value :: kind, datatype, root, comm
            type(*), intent(in) :: sendbuf(..)
            type(*), intent(inout) :: recvbuf(..)
            integer(c_int64_t), value :: count
            type(c_ptr), value :: op
        end function

        integer(c_int) function rdp_fortran_scatter(sendbuf, recvbuf, counts, ranks, datatype, op, &
                                                    comm) bind(C)
            import
            type(*), intent(in) :: sendbuf(..)
            type(*), intent(inout) :: recvbuf(..)
            integer(c_int64_t), intent(in) :: counts(*)
            integer(c_int64_t), value :: ranks
            integer(c_int), value :: datatype, comm
            type(c_ptr), value :: op
        end function

        integer(c_int) function c_free(op) bind(C, name='redop_free')
            import
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_dealloc(base) bind(C, name='redop_dealloc')
            import
            type(c_ptr), value :: base
        end function

        integer(c_int) function c_set_error_handler(handler, data) &
            bind(C, name='redop_set_error_handler')
            import
            type(c_funptr), value :: handler
            type(c_ptr), value :: data
        end function

        type(c_ptr) function c_strerror(code) bind(C, name='redop_strerror')
            import
            integer(c_int), value :: code
        end function

        type(c_ptr) function c_last_error() bind(C, name='redop_last_error')
            import
        end function

        integer(c_size_t) function c_strlen(text) bind(C, name='strlen')
            import
            type(c_ptr), value :: text
        end function
    end interface

    ! Generic, so that it can take merge ops too.
    interface redop_free
        module procedure redop_free
    end interface

    public :: redop_free, redop_dealloc, redop_fail, redop_strerror, redop_last_error
    public :: redop_error_handler, redop_set_error_handler
    public :: rdp_create, rdp_fail, rdp_fortran_wrap, rdp_fortran_mpi_op, rdp_fortran_alloc
    public :: rdp_fortran_mpi_type, rdp_fortran_collective, rdp_fortran_scatter

contains

    ! The op takes box, or else it is freed here.
    integer function rdp_create(box, commutes, op) result(status)
        type(rdp_box), pointer, intent(inout) :: box
        logical, intent(in) :: commutes
        type(redop_op), intent(inout) :: op
        status = rdp_fortran_create(c_loc(box), logical(commutes, c_bool), op%handle)
        if (status /= REDOP_SUCCESS) deallocate (box)
    end function

    recursive integer(c_int) function rdp_fortran_combine(invec, inoutvec, count, datatype, data) &
        result(status) bind(C)
        type(c_ptr), value :: invec, inoutvec, data
        integer(c_int64_t), value :: count
        integer(c_int), value :: datatype
        type(rdp_box), pointer :: box
        call c_f_pointer(data, box)
        status = box%callable%call(invec, inoutvec, count, datatype)
    end function

    recursive subroutine rdp_fortran_release(data) bind(C)
        type(c_ptr), value :: data
        type(rdp_box), pointer :: box
        call c_f_pointer(data, box)
        deallocate (box)
    end subroutine

    recursive subroutine redop_free(op, ierror)
        type(redop_op), intent(inout) :: op
        integer, intent(out), optional :: ierror
        integer :: status
        status = c_free(op%handle)
        if (present(ierror)) ierror = status
    end subroutine

    subroutine redop_dealloc(baseptr, ierror)
        type(c_ptr), intent(in) :: baseptr
        integer, intent(out) :: ierror
        ierror = c_dealloc(baseptr)
    end subroutine

    integer function rdp_fail(code, message)
        integer, intent(in) :: code
        character(*), intent(in) :: message
        rdp_fail = rdp_fortran_fail(code, message, len_trim(message))
    end function

    ! For a closure's combine: `status = redop_fail('why')`.
    integer function redop_fail(message)
        character(*), intent(in) :: message
        redop_fail = rdp_fail(REDOP_ERR_OP, message)
    end function

    ! Not a function: gfortran keeps the length of such a result in a static variable of the caller.
    subroutine copy_text(address, text)
        type(c_ptr), intent(in) :: address
        character(:), allocatable, intent(out) :: text
        character(kind=c_char), pointer :: letters(:)
        call c_f_pointer(address, letters, [c_strlen(address)])
        allocate (character(size(letters)) :: text)
        text(:) = transfer(letters, text)
    end subroutine

    function redop_strerror(code) result(text)
        integer, intent(in) :: code
        character(:), allocatable :: text
        call copy_text(c_strerror(code), text)
    end function

    function redop_last_error() result(text)
        character(:), allocatable :: text
        call copy_text(c_last_error(), text)
    end function

    ! With no handler, removes the one that was set.
    subroutine redop_set_error_handler(handler, ierror)
        procedure(redop_error_handler), optional :: handler
        integer, intent(out), optional :: ierror
        integer :: status
        if (present(handler)) then
            error_handler => handler
            status = c_set_error_handler(c_funloc(rdp_fortran_handle_error), c_null_ptr)
        else
            status = c_set_error_handler(c_null_funptr, c_null_ptr)
        end if
        if (present(ierror)) ierror = status
    end subroutine

    recursive integer(c_int) function rdp_fortran_handle_error(code, message, data) &
        result(verdict) bind(C)
        integer(c_int), value :: code
        type(c_ptr), value :: message, data
        character(:), allocatable :: text
        data = c_null_ptr ! unused
        call copy_text(message, text)
        verdict = merge(1, 0, error_handler(code, text))
    end function

end module
