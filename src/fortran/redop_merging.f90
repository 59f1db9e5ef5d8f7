! Not for direct use. Merge ops, which know the type of their arrays.
module redop_merging
    use, intrinsic :: iso_c_binding
    use redop_base
    use redop_elements
    implicit none
    private

    public :: redop_create_merge, redop_create_union, redop_create_intersection, &
        redop_create_sparse_sum, redop_output_set, redop_output_resize, redop_free
    public :: rdp_merge, rdp_fortran_hand_over

    ! A size of 0 stands for any type.
    type :: element
        integer :: type = RDP_TYPE_OTHER
        integer(c_size_t) :: size = 0
    end type

    ! handle is C's redop_op *.
    type, public :: redop_merge_op
        type(c_ptr) :: handle = c_null_ptr
        type(element), private :: takes
    end type

    type, public :: redop_output
        private
        type(c_ptr) :: handle
        type(element) :: takes
    end type

    ! A merge function with its own data: extend this type with the data, and bind combine.
    type, public, abstract :: redop_merger
    contains
        procedure(combine), deferred :: combine
    end type

    ! C can hold a pointer to this, though not to a polymorphic object.
    type :: merger_box
        class(redop_merger), allocatable :: merger
        type(element) :: takes
    end type

    abstract interface
        ! Writes left (op) right to output, which starts empty. left comes from the lower ranks, and
        ! either may be empty. Returns REDOP_SUCCESS, or the result of what failed.
        integer function combine(self, left, left_count, right, right_count, output)
            import
            class(redop_merger), intent(in) :: self
            type(c_ptr), intent(in) :: left, right
            integer(c_int64_t), intent(in) :: left_count, right_count
            type(redop_output), intent(inout) :: output
        end function
    end interface

    interface redop_free
        module procedure free_merge_op
    end interface

    interface redop_output_set
        module procedure set_array, set_text
    end interface

    interface
        integer(c_int) function c_create_merge(fn, data, free_data, flags, op) &
            bind(C, name='redop_create_merge')
            import
            type(c_funptr), value :: fn, free_data
            type(c_ptr), value :: data
            integer(c_int), value :: flags
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_set_keys(op, key, entry_size) bind(C, name='redop_set_keys')
            import
            type(c_ptr), value :: op
            integer(c_int), value :: key
            integer(c_size_t), value :: entry_size
        end function

        integer(c_int) function c_union(type, op) bind(C, name='redop_create_union')
            import
            integer(c_int), value :: type
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_intersection(type, op) bind(C, name='redop_create_intersection')
            import
            integer(c_int), value :: type
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_sparse_sum(type, op) bind(C, name='redop_create_sparse_sum')
            import
            integer(c_int), value :: type
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function rdp_fortran_merge(sendbuf, count, suits, element_size, op, root, &
                                                  comm, merged, bytes) bind(C)
            import
            type(*), intent(in) :: sendbuf(..)
            integer(c_size_t), value :: count, element_size
            logical(c_bool), value :: suits
            type(c_ptr), value :: op
            integer(c_int), intent(in), optional :: root
            integer(c_int), value :: comm
            type(c_ptr), intent(out) :: merged
            integer(c_size_t), intent(out) :: bytes
        end function

        integer(c_int) function rdp_fortran_hand_over(merged, bytes, array) bind(C)
            import
            type(c_ptr), value :: merged
            integer(c_size_t), value :: bytes
            type(*), intent(inout), optional :: array(..)
        end function

        integer(c_int) function rdp_fortran_output_resize(output, count, element_size, base) bind(C)
            import
            type(c_ptr), value :: output
            integer(c_int64_t), value :: count
            integer(c_size_t), value :: element_size
            type(c_ptr), intent(inout) :: base
        end function

        integer(c_int) function rdp_fortran_output_set(output, values, count, element_size) bind(C)
            import
            type(c_ptr), value :: output
            type(*), intent(in) :: values(..)
            integer(c_size_t), value :: count, element_size
        end function
    end interface

contains

    ! The op merges arrays of mold's type, or strings. It keeps a copy of merger, as redop_create
    ! does of a closure. is_pure and has_keys are REDOP_PURE and redop_set_keys with signed keys.
    subroutine redop_create_merge(merger, mold, commutes, op, ierror, is_pure, has_keys)
        class(redop_merger), intent(in) :: merger
        class(*), intent(in) :: mold
        logical, intent(in) :: commutes
        type(redop_merge_op), intent(inout) :: op
        integer, intent(out) :: ierror
        logical, intent(in), optional :: is_pure, has_keys
        integer(c_int), parameter :: commutes_flag = 1, pure_flag = 2, signed_keys = 1
        type(merger_box), pointer :: box
        type(redop_merge_op) :: made

        made%takes = element(rdp_type_of(mold), 1)
        if (made%takes%type /= RDP_TYPE_TEXT) made%takes%size = storage_size(mold, c_size_t) / 8
        if (made%takes%size == 0) then
            ierror = rdp_fail(REDOP_ERR_ARG, 'redop_create_merge: mold has no size')
            return
        end if
        allocate (box, stat=ierror)
        if (ierror == 0) then
            allocate (box%merger, source=merger, stat=ierror)
            if (ierror /= 0) deallocate (box)
        end if
        if (ierror /= 0) then
            ierror = rdp_fail(REDOP_ERR_NO_MEMORY, 'redop_create_merge: no memory to copy the merger')
            return
        end if
        box%takes = made%takes
        ierror = c_create_merge(c_funloc(rdp_fortran_call_merger), c_loc(box), &
                                c_funloc(rdp_fortran_release_merger), &
                                merge(commutes_flag, 0, commutes) + merge(pure_flag, 0, asked(is_pure)), &
                                made%handle)
        if (ierror /= REDOP_SUCCESS) then
            deallocate (box)
            return
        end if
        if (asked(has_keys)) ierror = c_set_keys(made%handle, signed_keys, made%takes%size)
        if (ierror == REDOP_SUCCESS) op = made
        if (ierror /= REDOP_SUCCESS) call redop_free(made)
    end subroutine

    logical function asked(option)
        logical, intent(in), optional :: option
        asked = .false.
        if (present(option)) asked = option
    end function

    recursive integer(c_int) function rdp_fortran_call_merger(left, left_size, right, right_size, &
                                                              handle, data) result(status) bind(C)
        type(c_ptr), value :: left, right, handle, data
        integer(c_size_t), value :: left_size, right_size
        type(merger_box), pointer :: box
        type(redop_output) :: output
        integer(c_int64_t) :: each
        call c_f_pointer(data, box)
        each = box%takes%size
        if (modulo(left_size, each) /= 0 .or. modulo(right_size, each) /= 0) then
            status = redop_fail("a value is not made of elements of the op's type")
            return
        end if
        output = redop_output(handle, box%takes)
        status = box%merger%combine(left, left_size / each, right, right_size / each, output)
    end function

    recursive subroutine rdp_fortran_release_merger(data) bind(C)
        type(c_ptr), value :: data
        type(merger_box), pointer :: box
        call c_f_pointer(data, box)
        deallocate (box)
    end subroutine

    recursive subroutine free_merge_op(op, ierror)
        type(redop_merge_op), intent(inout) :: op
        integer, intent(out), optional :: ierror
        type(redop_op) :: plain
        plain%handle = op%handle
        op = redop_merge_op(c_null_ptr, element())
        call redop_free(plain, ierror)
    end subroutine

    subroutine redop_create_union(op, ierror)
        type(redop_merge_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = c_union(REDOP_TYPE_INT64, op%handle)
        if (ierror == REDOP_SUCCESS) op%takes = element(REDOP_TYPE_INT64, 8)
    end subroutine

    subroutine redop_create_intersection(op, ierror)
        type(redop_merge_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = c_intersection(REDOP_TYPE_INT64, op%handle)
        if (ierror == REDOP_SUCCESS) op%takes = element(REDOP_TYPE_INT64, 8)
    end subroutine

    subroutine redop_create_sparse_sum(value_type, op, ierror)
        integer, intent(in) :: value_type
        type(redop_merge_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = c_sparse_sum(value_type, op%handle)
        if (ierror == REDOP_SUCCESS) op%takes = element( &
            merge(RDP_TYPE_SPARSE_DOUBLE, RDP_TYPE_SPARSE_INT64, value_type == REDOP_TYPE_DOUBLE), 16)
    end subroutine

    ! Makes the output count elements long, and keeps what fits. baseptr is valid until the next call.
    integer function redop_output_resize(output, count, baseptr) result(status)
        type(redop_output), intent(inout) :: output
        integer(c_int64_t), intent(in) :: count
        type(c_ptr), intent(inout) :: baseptr
        status = rdp_fortran_output_resize(output%handle, count, output%takes%size, baseptr)
    end function

    integer function set_array(output, values) result(status)
        type(redop_output), intent(inout) :: output
        type(*), intent(in) :: values(:)
        status = rdp_fortran_output_set(output%handle, values, size(values, kind=c_size_t), &
                                        output%takes%size)
    end function

    integer function set_text(output, values) result(status)
        type(redop_output), intent(inout) :: output
        character(*), intent(in) :: values
        status = rdp_fortran_output_set(output%handle, values, 1_c_size_t, &
            merge(0_c_size_t, output%takes%size, output%takes%type == RDP_TYPE_TEXT))
    end function

    ! Gives the result in C's memory, for rdp_fortran_hand_over. With no root, every rank gets it.
    ! Where the caller or the op cannot name its type, the sizes of the elements must agree.
    integer function rdp_merge(sendbuf, count, type, op, root, comm, merged, bytes) result(status)
        type(*), intent(in) :: sendbuf(..)
        integer(c_size_t), intent(in) :: count
        integer, intent(in) :: type, comm
        type(redop_merge_op), intent(in) :: op
        integer, intent(in), optional :: root
        type(c_ptr), intent(out) :: merged
        integer(c_size_t), intent(out) :: bytes
        logical(c_bool) :: suits
        suits = type == op%takes%type .or. type == RDP_TYPE_OTHER .or. op%takes%size == 0
        if (type == RDP_TYPE_SPARSE_DOUBLE .or. type == RDP_TYPE_SPARSE_INT64) &
            suits = suits .or. op%takes%type == RDP_TYPE_OTHER
        status = rdp_fortran_merge(sendbuf, count, suits, &
                                   merge(0_c_size_t, op%takes%size, type == RDP_TYPE_TEXT), &
                                   op%handle, root, comm, merged, bytes)
    end function

end module
