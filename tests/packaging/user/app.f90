! A user's program, with a ready-made op, a request, a scan and a merge.
program app
    use, intrinsic :: iso_fortran_env, only: int64
    use mpi
    use redop
    implicit none
    type(redop_op) :: op
    type(redop_merge_op) :: union
    type(redop_request) :: request
    type(redop_moments) :: moments, so_far
    integer(int64), allocatable :: ids(:)
    integer :: rank, ierror(7)

    call MPI_Init(ierror(1))
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror(1))
    call redop_create_moments(op, ierror(1))
    call redop_moments_add(moments, [1d0, 3d0 + 4 * rank], ierror(2))
    call redop_iallreduce(moments, 1, redop_mpi_type(op), op, MPI_COMM_WORLD, request, ierror(3))
    call redop_scan(moments, so_far, 1, redop_mpi_type(op), op, MPI_COMM_WORLD, ierror(4))
    call redop_wait(request, moments, ierror(5))
    call redop_create_union(union, ierror(6))
    call redop_allreducev([int(rank, int64), 9_int64], ids, union, MPI_COMM_WORLD, ierror(7))
    if (any(ierror /= REDOP_SUCCESS)) error stop redop_last_error()
    if (rank == 1) print '(a, f3.1, a, i0, a, *(i2))', 'mean ', moments%mean, ' of ', so_far%count, &
        ', ids', ids
    call redop_free(union)
    call redop_free(op)
    call MPI_Finalize(ierror(1))
end program
