! In Fortran, MPI_IN_PLACE and MPI_BOTTOM are variables that are known by their addresses, and each
! of MPI's modules may have its own.
subroutine rdp_fortran_sentinels(addresses) bind(C)
    use, intrinsic :: iso_c_binding, only: c_ptr
    use mpi, only: MPI_IN_PLACE, MPI_BOTTOM
#ifdef WITH_F08
    use mpi_f08, only: F08_IN_PLACE => MPI_IN_PLACE, F08_BOTTOM => MPI_BOTTOM
#endif
    implicit none
    type(c_ptr), intent(out) :: addresses(4)

    interface
        type(c_ptr) function address(variable) bind(C, name='rdp_fortran_address')
            import :: c_ptr
            type(*), intent(in) :: variable
        end function
    end interface

    addresses(1:2) = [address(MPI_IN_PLACE), address(MPI_BOTTOM)]
#ifdef WITH_F08
    addresses(3:4) = [address(F08_IN_PLACE), address(F08_BOTTOM)]
#else
    addresses(3:4) = addresses(1:2)
#endif
end subroutine
