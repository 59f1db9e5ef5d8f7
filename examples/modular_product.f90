! A product modulo a number that the op carries, through MPI_Allreduce and through redop_allreduce.
module modular
    use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer, c_int64_t
    use mpi_f08
    use redop_f08
    implicit none

    type, extends(redop_closure) :: product_modulo
        integer :: modulus
    contains
        procedure :: combine
    end type

contains

    integer function combine(self, invec, inoutvec, count, datatype) result(status)
        class(product_modulo), intent(in) :: self
        type(c_ptr), intent(in) :: invec, inoutvec
        integer(c_int64_t), intent(in) :: count
        type(MPI_Datatype), intent(in) :: datatype
        integer, pointer :: a(:), b(:)

        if (datatype /= MPI_INTEGER) then
            status = redop_fail('product_modulo takes MPI_INTEGER')
            return
        end if
        call c_f_pointer(invec, a, [count])
        call c_f_pointer(inoutvec, b, [count])
        b = modulo(a * b, self%modulus)
        status = REDOP_SUCCESS
    end function

end module

program modular_product
    use modular
    implicit none
    type(redop_op) :: op
    integer :: rank, ierror, mine(3), through_mpi(3)

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call redop_create(product_modulo(modulus=101), .true., op, ierror)
    call check(ierror)

    mine = modulo([2, 10, 50] + rank, 101)
    call MPI_Allreduce(mine, through_mpi, 3, MPI_INTEGER, redop_mpi_op(op), MPI_COMM_WORLD)
    call redop_allreduce(MPI_IN_PLACE, mine, 3, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
    call check(ierror)
    if (rank == 0) print '(a, 3i4)', 'products modulo 101:', mine
    if (any(mine /= through_mpi)) error stop 'the two reductions differ'

    call redop_free(op)
    call MPI_Finalize()

contains

    subroutine check(code)
        integer, intent(in) :: code
        if (code == REDOP_SUCCESS) return
        print '(a)', redop_last_error()
        call MPI_Abort(MPI_COMM_WORLD, code)
    end subroutine

end program
