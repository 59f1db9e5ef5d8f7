module merge_tests
    use support
    implicit none
    private
    public :: test_merges

    type, extends(redop_merger) :: join
        character(:), allocatable :: separator
        integer, pointer :: finalized => null()
    contains
        procedure :: combine => join_texts
        final :: count_end
    end type

    ! For any elements of this many bytes.
    type, extends(redop_merger) :: append
        integer :: bytes
    contains
        procedure :: combine => append_bytes
    end type

    type, extends(redop_merger) :: interleave
        integer :: stride
    contains
        procedure :: combine => interleave_integers
    end type

contains

    integer function join_texts(self, left, left_count, right, right_count, output) result(status)
        class(join), intent(in) :: self
        type(c_ptr), intent(in) :: left, right
        integer(c_int64_t), intent(in) :: left_count, right_count
        type(redop_output), intent(inout) :: output
        character(left_count), pointer :: a
        character(right_count), pointer :: b
        call c_f_pointer(left, a)
        call c_f_pointer(right, b)
        if (a == 'fail') then
            status = redop_fail('as asked')
        else
            status = redop_output_set(output, a // self%separator // b)
        end if
    end function

    subroutine count_end(self)
        type(join), intent(inout) :: self
        if (associated(self%finalized)) self%finalized = self%finalized + 1
    end subroutine

    integer function append_bytes(self, left, left_count, right, right_count, output) result(status)
        class(append), intent(in) :: self
        type(c_ptr), intent(in) :: left, right
        integer(c_int64_t), intent(in) :: left_count, right_count
        type(redop_output), intent(inout) :: output
        integer(c_int8_t), pointer :: a(:), b(:), both(:)
        type(c_ptr) :: base
        status = redop_output_resize(output, left_count + right_count, base)
        if (status /= REDOP_SUCCESS) return
        call c_f_pointer(left, a, [left_count * self%bytes])
        call c_f_pointer(right, b, [right_count * self%bytes])
        call c_f_pointer(base, both, [size(a) + size(b)])
        both = [a, b]
    end function

    ! Appends too, but hands over a section.
    integer function interleave_integers(self, left, left_count, right, right_count, output) &
        result(status)
        class(interleave), intent(in) :: self
        type(c_ptr), intent(in) :: left, right
        integer(c_int64_t), intent(in) :: left_count, right_count
        type(redop_output), intent(inout) :: output
        integer, pointer :: a(:), b(:)
        integer :: spaced(self%stride * (left_count + right_count))
        call c_f_pointer(left, a, [left_count])
        call c_f_pointer(right, b, [right_count])
        spaced(::self%stride) = [a, b]
        status = redop_output_set(output, spaced(::self%stride))
    end function

    subroutine test_merges()
        call texts()
        call arrays()
        call sets()
        call sparse_sums()
    end subroutine

    subroutine texts()
        type(redop_merge_op) :: op
        type(join) :: merger
        character(:), allocatable :: got, wanted
        integer, target :: finalized
        integer :: other
        finalized = 0
        merger%separator = ', '
        merger%finalized => finalized
        call redop_create_merge(merger, '', .false., op, ierror, is_pure=.true.)
        merger%separator = '?'
        merger%finalized => null()
        wanted = ''
        do other = 1, ranks - 1
            wanted = wanted // ', ' // repeat(achar(96 + other), 30000 * other)
        end do
        call redop_allreducev(repeat(achar(96 + rank), 30000 * rank), got, op, MPI_COMM_WORLD, ierror)
        call expect_ok(len(got) == len(wanted) .and. got == wanted, 'texts')
        got = 'kept'
        call redop_allreducev('fail', got, op, MPI_COMM_WORLD, ierror)
        if (ranks > 1) call expect(ierror == REDOP_ERR_OP .and. got == 'kept', 'a merge that fails')
        call expect(finalized == 0, 'the merger lives')
        call redop_free(op, ierror)
        call expect_ok(finalized == 1, 'the merger ends')
    end subroutine

    subroutine arrays()
        type :: particle
            real(c_double) :: mass
            integer(c_int64_t) :: id
        end type
        type(redop_merge_op) :: op
        type(particle), allocatable :: particles(:)
        integer(c_int8_t), allocatable :: bytes(:)
        integer, allocatable :: got(:), wanted(:)
        real, allocatable :: floats(:)
        real(c_double), allocatable :: doubles(:)
        integer :: mine(6), i, other
        mine = [(10 * rank + i, i=1, 6)]
        allocate (wanted, source=[((10 * other + i, i=1, 2 * other, 2), other=0, ranks - 1)])
        call redop_create_merge(interleave(3), 0, .false., op, ierror)
        call redop_reducev(mine(1:2 * rank:2), got, op, 0, MPI_COMM_WORLD, ierror)
        call expect_ok(size(got) == merge(size(wanted), 0, rank == 0), 'reducev')
        call expect(all(got == wanted(:size(got))), 'sections')
        call redop_allreducev([1.0], floats, op, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_TYPE, 'another type')
        call redop_allreducev([1d0], bytes, op, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_TYPE, 'another type')
        call redop_free(op)

        call redop_create_merge(append(4), 0.0, .false., op, ierror)
        call redop_allreducev([1.0 * rank], floats, op, MPI_COMM_WORLD, ierror)
        call expect_ok(all(nint(floats) == [(i, i=0, ranks - 1)]), 'floats')
        call redop_free(op)
        call redop_create_merge(append(8), 0d0, .false., op, ierror)
        call redop_allreducev([1d0 * rank], doubles, op, MPI_COMM_WORLD, ierror)
        call expect_ok(all(nint(doubles) == [(i, i=0, ranks - 1)]), 'doubles')
        call redop_free(op)
        call redop_create_merge(append(16), particle(0, 0), .false., op, ierror)
        call redop_allreducev([particle(1, rank)], bytes, op, MPI_COMM_WORLD, ierror)
        allocate (particles, source=transfer(bytes, [particle ::]))
        call expect_ok(all(particles%id == [(i, i=0, ranks - 1)]), 'a derived type')
        call redop_free(op)

        call redop_create_merge(append(4), 0, .true., op, ierror, has_keys=.true.)
        call expect_error(REDOP_ERR_ARG, 'entry_size is 4')
        call expect(.not. c_associated(op%handle), 'no op after a failure')
    end subroutine

    subroutine sets()
        type(redop_merge_op) :: op
        integer(c_int64_t), allocatable :: ids(:)
        integer(c_int64_t) :: mine(2)
        integer, allocatable :: narrow(:)
        integer :: i
        mine = [-1, rank]
        call redop_create_union(op, ierror)
        call redop_allreducev(mine, ids, op, MPI_COMM_WORLD, ierror)
        call expect_ok(size(ids) == ranks + 1 .and. all(ids == [(i, i=-1, ranks - 1)]), 'union')
        call redop_allreducev(mine(2:1:-1), ids, op, MPI_COMM_WORLD, ierror)
        call expect(ierror == REDOP_ERR_ARG .and. size(ids) == ranks + 1, 'ids out of order')
        call redop_allreducev([1, 2], narrow, op, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_TYPE, 'another type')
        do i = -1, 0
            call redop_allreducev(mine(1:i), ids, op, MPI_COMM_WORLD, ierror)
            call expect_ok(size(ids) == 0, 'a union of nothing')
        end do
        call redop_free(op)
        call redop_create_intersection(op, ierror)
        call redop_allreducev(mine, ids, op, MPI_COMM_WORLD, ierror)
        call expect_ok(size(ids) == merge(1, 2, ranks > 1) .and. ids(1) == -1, 'intersection')
        call redop_free(op)

        call redop_create_merge(append(8), mine(1), .false., op, ierror, has_keys=.true.)
        call redop_allreducev(mine(2:1:-1), ids, op, MPI_COMM_WORLD, ierror)
        call expect(ierror == REDOP_ERR_ARG, 'keys are checked')
        call redop_free(op)
    end subroutine

    subroutine sparse_sums()
        type(redop_merge_op) :: op, union
        type(redop_sparse_double), allocatable, target :: sums(:)
        integer(c_int64_t), pointer :: indices(:)
        integer(c_int64_t), allocatable :: ids(:)
        type(redop_sparse_int64), allocatable :: bins(:)
        call redop_create_sparse_sum(REDOP_TYPE_DOUBLE, op, ierror)
        call redop_allreducev([redop_sparse_double(-1, 0.5d0), redop_sparse_double(rank, 1)], sums, op, &
                              MPI_COMM_WORLD, ierror)
        call expect_ok(size(sums) == ranks + 1 .and. same(sums(1)%value, 0.5d0 * ranks), 'sparse sum')
        call redop_create_union(union, ierror)
        indices => sums%index
        call redop_allreducev(indices, ids, union, MPI_COMM_WORLD, ierror)
        call expect_ok(all(ids == sums%index), 'a pointer to components')
        call redop_allreducev(sums(2:)%index, ids, union, MPI_COMM_WORLD, ierror)
        call expect_ok(all(ids == sums(2:)%index), 'components')
        call redop_free(union)
        call redop_allreducev([redop_sparse_int64(1, 1)], bins, op, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_TYPE, 'another type')
        call redop_free(op)
        call redop_create_sparse_sum(REDOP_TYPE_INT64, op, ierror)
        call redop_allreducev([redop_sparse_int64(4, 3)], bins, op, MPI_COMM_WORLD, ierror)
        call expect_ok(size(bins) == 1 .and. bins(1)%value == 3 * ranks, 'histogram')
        call redop_free(op)
    end subroutine

end module
