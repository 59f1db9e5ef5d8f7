! Not for direct use. Requests, once they have been made.
module redop_requests
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: redop_start, redop_wait, redop_test, redop_request_free, rdp_fortran_request

    type, public, bind(C) :: redop_request
        type(c_ptr), private :: held = c_null_ptr
    end type

    interface
        integer(c_int) function rdp_fortran_request(kind, sendbuf, count, datatype, op, root, comm, &
                                                    request) bind(C)
            import
            integer(c_int), value :: kind, datatype, root, comm
            type(*), intent(in), optional :: sendbuf(..)
            integer(c_int64_t), value :: count
            type(c_ptr), value :: op
            type(redop_request), intent(inout) :: request
        end function

        integer(c_int) function rdp_fortran_start(held, sendbuf) bind(C)
            import
            type(c_ptr), value :: held
            type(*), intent(in) :: sendbuf(..)
        end function

        integer(c_int) function rdp_fortran_complete(held, recvbuf, waits, done) bind(C)
            import
            type(c_ptr), intent(inout) :: held
            type(*), intent(inout) :: recvbuf(..)
            logical(c_bool), value :: waits
            integer(c_int), intent(out) :: done
        end function

        integer(c_int) function rdp_fortran_request_free(held) bind(C)
            import
            type(c_ptr), intent(inout) :: held
        end function
    end interface

contains

    ! sendbuf is copied, and is the program's again on return.
    subroutine redop_start(request, sendbuf, ierror)
        type(redop_request), intent(in) :: request
        type(*), intent(in) :: sendbuf(..)
        integer, intent(out) :: ierror
        ierror = rdp_fortran_start(request%held, sendbuf)
    end subroutine

    ! A recvbuf that is too short is refused, and the request stays active.
    subroutine redop_wait(request, recvbuf, ierror)
        type(redop_request), intent(inout) :: request
        type(*), intent(inout) :: recvbuf(..)
        integer, intent(out) :: ierror
        integer(c_int) :: done
        ierror = rdp_fortran_complete(request%held, recvbuf, .true._c_bool, done)
    end subroutine

    subroutine redop_test(request, recvbuf, done, ierror)
        type(redop_request), intent(inout) :: request
        type(*), intent(inout) :: recvbuf(..)
        logical, intent(out) :: done
        integer, intent(out) :: ierror
        integer(c_int) :: flag
        ierror = rdp_fortran_complete(request%held, recvbuf, .false._c_bool, flag)
        done = flag /= 0
    end subroutine

    subroutine redop_request_free(request, ierror)
        type(redop_request), intent(inout) :: request
        integer, intent(out) :: ierror
        ierror = rdp_fortran_request_free(request%held)
    end subroutine

end module
