! The merges for one type. The includer defines the macros.

    subroutine REDUCEV(sendbuf, merged, op, root, comm, ierror)
        SEND_TYPE, intent(in) :: sendbuf DIMENSIONS
        MERGED_TYPE, allocatable, intent(inout) :: merged DIMENSIONS
        type(redop_merge_op), intent(in) :: op
        integer, intent(in) :: root
        HANDLE(MPI_Comm), intent(in) :: comm
        integer, intent(out) :: ierror
        type(c_ptr) :: made
        integer(c_size_t) :: bytes
        ierror = rdp_merge(sendbuf, SEND_COUNT, TYPE_CODE, op, root, INDEX(comm), made, bytes)
        if (ierror == REDOP_SUCCESS) call TAKE(made, bytes, merged, ierror)
    end subroutine

    subroutine ALLREDUCEV(sendbuf, merged, op, comm, ierror)
        SEND_TYPE, intent(in) :: sendbuf DIMENSIONS
        MERGED_TYPE, allocatable, intent(inout) :: merged DIMENSIONS
        type(redop_merge_op), intent(in) :: op
        HANDLE(MPI_Comm), intent(in) :: comm
        integer, intent(out) :: ierror
        type(c_ptr) :: made
        integer(c_size_t) :: bytes
        ierror = rdp_merge(sendbuf, SEND_COUNT, TYPE_CODE, op, comm=INDEX(comm), &
                           merged=made, bytes=bytes)
        if (ierror == REDOP_SUCCESS) call TAKE(made, bytes, merged, ierror)
    end subroutine

    subroutine TAKE(made, bytes, merged, ierror)
        type(c_ptr), intent(in) :: made
        integer(c_size_t), intent(in) :: bytes
        MERGED_TYPE, allocatable, intent(inout) :: merged DIMENSIONS
        integer, intent(out) :: ierror
        MERGED_TYPE, allocatable :: copy DIMENSIONS
        allocate (SIZED_COPY, stat=ierror)
        if (ierror /= 0) then
            ierror = rdp_fortran_hand_over(made, bytes)
        else
            ierror = rdp_fortran_hand_over(made, bytes, copy)
            if (ierror == REDOP_SUCCESS) call move_alloc(copy, merged)
        end if
    end subroutine

#undef REDUCEV
#undef ALLREDUCEV
#undef TAKE
#undef SEND_TYPE
#undef MERGED_TYPE
#undef TYPE_CODE
