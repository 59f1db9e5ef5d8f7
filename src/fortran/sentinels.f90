! In Fortran, MPI_IN_PLACE and MPI_BOTTOM are variables that are known by their addresses, and each
! of MPI's modules may have its own.
subroutine rdp_fortran_sentinels(addresses) bind(C)
    use, intrinsic :: iso_c_binding, only: c_ptr
    use mpi, only: MPI_IN_PLACE, MPI_BOTTOM
    use mpi_f08, only: F08_IN_PLACE => MPI_IN_PLACE, F08_BOTTOM => MPI_BOTTOM
    implicit none
    type(c_ptr), intent(out) :: addresses(4)

    interface
        type(c_ptr) function address(variable) bind(C, name='rdp_fortran_address')
            import :: c_ptr
            type(*), intent(in) :: variable
        end function
    end interface

    addresses = [address(MPI_IN_PLACE), address(MPI_BOTTOM), &
                 address(F08_IN_PLACE), address(F08_BOTTOM)]
end subroutine
