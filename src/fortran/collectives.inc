! The collectives for one kind of count. The includer names the kind and the four procedures.

    subroutine REDUCE(sendbuf, recvbuf, count, datatype, op, root, comm, ierror)
        type(*), intent(in) :: sendbuf(..)
        type(*), intent(inout) :: recvbuf(..)
        integer(COUNT_KIND), intent(in) :: count
        HANDLE(MPI_Datatype), intent(in) :: datatype
        type(redop_op), intent(in) :: op
        integer, intent(in) :: root
        HANDLE(MPI_Comm), intent(in) :: comm
        integer, intent(out) :: ierror
        ierror = rdp_fortran_collective(RDP_REDUCE, sendbuf, recvbuf, &
            int(count, c_int64_t), INDEX(datatype), op%handle, root, INDEX(comm))
    end subroutine

    subroutine ALLREDUCE(sendbuf, recvbuf, count, datatype, op, comm, ierror)
        type(*), intent(in) :: sendbuf(..)
        type(*), intent(inout) :: recvbuf(..)
        integer(COUNT_KIND), intent(in) :: count
        HANDLE(MPI_Datatype), intent(in) :: datatype
        type(redop_op), intent(in) :: op
        HANDLE(MPI_Comm), intent(in) :: comm
        integer, intent(out) :: ierror
        ierror = rdp_fortran_collective(RDP_ALLREDUCE, sendbuf, recvbuf, &
            int(count, c_int64_t), INDEX(datatype), op%handle, 0, INDEX(comm))
    end subroutine

    subroutine SCATTER(sendbuf, recvbuf, count, datatype, op, comm, ierror)
        type(*), intent(in) :: sendbuf(..)
        type(*), intent(inout) :: recvbuf(..)
        integer(COUNT_KIND), intent(in) :: count
        HANDLE(MPI_Datatype), intent(in) :: datatype
        type(redop_op), intent(in) :: op
        HANDLE(MPI_Comm), intent(in) :: comm
        integer, intent(out) :: ierror
        ierror = rdp_fortran_collective(RDP_REDUCE_SCATTER_BLOCK, sendbuf, recvbuf, &
            int(count, c_int64_t), INDEX(datatype), op%handle, 0, INDEX(comm))
    end subroutine

    subroutine LOCAL(invec, inoutvec, count, datatype, op, ierror)
        type(*), intent(in) :: invec(..)
        type(*), intent(inout) :: inoutvec(..)
        integer(COUNT_KIND), intent(in) :: count
        HANDLE(MPI_Datatype), intent(in) :: datatype
        type(redop_op), intent(in) :: op
        integer, intent(out) :: ierror
        ierror = rdp_fortran_collective(RDP_REDUCE_LOCAL, invec, inoutvec, &
            int(count, c_int64_t), INDEX(datatype), op%handle, 0, INDEX(MPI_COMM_SELF))
    end subroutine

#undef COUNT_KIND
#undef REDUCE
#undef ALLREDUCE
#undef SCATTER
#undef LOCAL
