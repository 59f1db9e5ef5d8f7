! The exact sum for one rank of array. The includer names the procedure and declares VALUES.

    subroutine EXACT_SUM(values, total, comm, ierror)
        real(c_double), intent(in) :: VALUES
        real(c_double), intent(inout) :: total
        HANDLE(MPI_Comm), intent(in) :: comm
        integer, intent(out) :: ierror
        integer(c_size_t) :: count
        ! gfortran can give an empty section a negative extent.
        count = product(max(shape(values, c_size_t), 0_c_size_t))
        ierror = rdp_fortran_exact_sum(values, count, total, INDEX(comm))
    end subroutine

#undef EXACT_SUM
#undef VALUES
