! The collectives for one kind of count. The includer names the kind and the procedures.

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

    subroutine INCLUSIVE_SCAN(sendbuf, recvbuf, count, datatype, op, comm, ierror)
        type(*), intent(in) :: sendbuf(..)
        type(*), intent(inout) :: recvbuf(..)
        integer(COUNT_KIND), intent(in) :: count
        HANDLE(MPI_Datatype), intent(in) :: datatype
        type(redop_op), intent(in) :: op
        HANDLE(MPI_Comm), intent(in) :: comm
        integer, intent(out) :: ierror
        ierror = rdp_fortran_collective(RDP_SCAN, sendbuf, recvbuf, &
            int(count, c_int64_t), INDEX(datatype), op%handle, 0, INDEX(comm))
    end subroutine

    subroutine EXCLUSIVE_SCAN(sendbuf, recvbuf, count, datatype, op, comm, ierror)
        type(*), intent(in) :: sendbuf(..)
        type(*), intent(inout) :: recvbuf(..)
        integer(COUNT_KIND), intent(in) :: count
        HANDLE(MPI_Datatype), intent(in) :: datatype
        type(redop_op), intent(in) :: op
        HANDLE(MPI_Comm), intent(in) :: comm
        integer, intent(out) :: ierror
        ierror = rdp_fortran_collective(RDP_EXSCAN, sendbuf, recvbuf, &
            int(count, c_int64_t), INDEX(datatype), op%handle, 0, INDEX(comm))
    end subroutine

    subroutine UNEVEN_SCATTER(sendbuf, recvbuf, counts, datatype, op, comm, ierror)
        type(*), intent(in) :: sendbuf(..)
        type(*), intent(inout) :: recvbuf(..)
        integer(COUNT_KIND), intent(in) :: counts(:)
        HANDLE(MPI_Datatype), intent(in) :: datatype
        type(redop_op), intent(in) :: op
        HANDLE(MPI_Comm), intent(in) :: comm
        integer, intent(out) :: ierror
        ierror = rdp_fortran_scatter(sendbuf, recvbuf, int(counts, c_int64_t), &
            size(counts, kind=c_int64_t), INDEX(datatype), op%handle, INDEX(comm))
    end subroutine

    subroutine IREDUCE(sendbuf, count, datatype, op, root, comm, request, ierror)
        type(*), intent(in) :: sendbuf(..)
        integer(COUNT_KIND), intent(in) :: count
        HANDLE(MPI_Datatype), intent(in) :: datatype
        type(redop_op), intent(in) :: op
        integer, intent(in) :: root
        HANDLE(MPI_Comm), intent(in) :: comm
        type(redop_request), intent(inout) :: request
        integer, intent(out) :: ierror
        ierror = rdp_fortran_request(RDP_IREDUCE, sendbuf, count=int(count, c_int64_t), &
            datatype=INDEX(datatype), op=op%handle, root=root, comm=INDEX(comm), request=request)
    end subroutine

    subroutine IALLREDUCE(sendbuf, count, datatype, op, comm, request, ierror)
        type(*), intent(in) :: sendbuf(..)
        integer(COUNT_KIND), intent(in) :: count
        HANDLE(MPI_Datatype), intent(in) :: datatype
        type(redop_op), intent(in) :: op
        HANDLE(MPI_Comm), intent(in) :: comm
        type(redop_request), intent(inout) :: request
        integer, intent(out) :: ierror
        ierror = rdp_fortran_request(RDP_IALLREDUCE, sendbuf, count=int(count, c_int64_t), &
            datatype=INDEX(datatype), op=op%handle, root=0, comm=INDEX(comm), request=request)
    end subroutine

    subroutine REDUCE_INIT(count, datatype, op, root, comm, request, ierror)
        integer(COUNT_KIND), intent(in) :: count
        HANDLE(MPI_Datatype), intent(in) :: datatype
        type(redop_op), intent(in) :: op
        integer, intent(in) :: root
        HANDLE(MPI_Comm), intent(in) :: comm
        type(redop_request), intent(inout) :: request
        integer, intent(out) :: ierror
        ierror = rdp_fortran_request(RDP_REDUCE_INIT, count=int(count, c_int64_t), &
            datatype=INDEX(datatype), op=op%handle, root=root, comm=INDEX(comm), request=request)
    end subroutine

    subroutine ALLREDUCE_INIT(count, datatype, op, comm, request, ierror)
        integer(COUNT_KIND), intent(in) :: count
        HANDLE(MPI_Datatype), intent(in) :: datatype
        type(redop_op), intent(in) :: op
        HANDLE(MPI_Comm), intent(in) :: comm
        type(redop_request), intent(inout) :: request
        integer, intent(out) :: ierror
        ierror = rdp_fortran_request(RDP_ALLREDUCE_INIT, count=int(count, c_int64_t), &
            datatype=INDEX(datatype), op=op%handle, root=0, comm=INDEX(comm), request=request)
    end subroutine

#undef COUNT_KIND
#undef REDUCE
#undef ALLREDUCE
#undef SCATTER
#undef LOCAL
#undef INCLUSIVE_SCAN
#undef EXCLUSIVE_SCAN
#undef UNEVEN_SCATTER
#undef IREDUCE
#undef IALLREDUCE
#undef REDUCE_INIT
#undef ALLREDUCE_INIT
