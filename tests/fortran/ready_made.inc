module ready_made_tests
    use support
    implicit none
    private
    public :: test_ready_made

    real(c_double), parameter :: cancelling(3) = [1d100, 1d0, -1d100]

contains

    subroutine test_ready_made()
        call records()
        call extremes()
        call top_k()
        call statistics()
        call half_sums()
        call accumulators()
        call components()
    end subroutine

    ! One element in place. It ends the op.
    subroutine reduce_with(op, element)
        type(redop_op), intent(inout) :: op
        type(*), intent(inout) :: element(..)
        call expect_ok(.true., 'a ready-made op')
        call redop_allreduce(MPI_IN_PLACE, element, 1, redop_mpi_type(op), op, MPI_COMM_WORLD, ierror)
        call redop_free(op)
    end subroutine

    subroutine records()
        type :: row
            integer :: untouched
            integer(c_int8_t) :: i8
            integer(c_int16_t) :: i16
            integer :: grid(2, 3)
            integer(c_int64_t) :: bits
            logical :: every
            logical(c_bool) :: some
            real :: product
            real(c_double) :: least
            type(redop_accumulator) :: total
            type(redop_dot_accumulator) :: dot
            type(redop_indexed_float) :: first
            type(redop_indexed_double) :: last(2)
        end type
        type(row) :: r
        type(redop_op) :: op
        real(c_double) :: total, dot, outside
        r = row(rank, -1_c_int8_t, int(-rank, c_int16_t), 5, ishft(1_c_int64_t, 40 + rank), rank /= 1, &
                rank == ranks - 1, 2, -rank, redop_accumulator(), redop_dot_accumulator(), &
                redop_indexed_float(rank, rank), redop_indexed_double(rank, rank))
        call redop_accumulator_add(r%total, cancelling, ierror)
        call redop_dot_accumulator_add(r%dot, cancelling, abs(cancelling), ierror)
        call redop_create_record([redop_field_of(r, r%i8, REDOP_SUM), &
            redop_field_of(r, r%i16, REDOP_MIN), redop_field_of(r, r%grid, REDOP_SUM), &
            redop_field_of(r, r%bits, REDOP_BITWISE_OR), redop_field_of(r, r%every, REDOP_LOGICAL_AND), &
            redop_field_of(r, r%some, REDOP_LOGICAL_OR), redop_field_of(r, r%product, REDOP_PRODUCT), &
            redop_field_of(r, r%least, REDOP_MIN), redop_field_of(r, r%total, REDOP_SUM), &
            redop_field_of(r, r%dot, REDOP_SUM), redop_field_of(r, r%first, REDOP_MIN), &
            redop_field_of(r, r%last, REDOP_MAX)], r, op, ierror)
        call reduce_with(op, r)
        call expect_ok(r%untouched == rank .and. r%i8 == -ranks .and. r%i16 == 1 - ranks .and. &
            all(r%grid == 5 * ranks) .and. r%bits == ishft(2_c_int64_t**ranks - 1, 40), 'integers')
        call expect((r%every .eqv. ranks == 1) .and. logical(r%some), 'logicals')
        call expect(nint(r%product) == 2**ranks .and. nint(r%least) == 1 - ranks, 'reals')
        call expect(r%first%index == 0 .and. all(r%last%index == ranks - 1), 'indexed values')
        call redop_accumulator_round(r%total, total, ierror)
        call redop_dot_accumulator_round(r%dot, dot, ierror)
        call expect_ok(same(total, 1d0 * ranks) .and. same(dot, 1d0 * ranks), 'accumulators')

        call redop_create_record([redop_field_of(r, r%grid(1, :), REDOP_SUM)], r, op, ierror)
        call expect_error(REDOP_ERR_ARG, 'count is 0')
        outside = 0
        call redop_create_record([redop_field_of(r, outside, REDOP_SUM)], r, op, ierror)
        call expect_error(REDOP_ERR_ARG, 'outside the record')
        call expect(redop_mpi_type(op) == MPI_DATATYPE_NULL, 'no op, no datatype')
    end subroutine

    subroutine extremes()
        real(c_double), parameter :: nan = transfer(-1_c_int64_t, 0d0)
        type(redop_op) :: op
        type(redop_indexed_float) :: least
        type(redop_indexed_double) :: most
        real(c_double) :: x
        real :: y
        x = merge(nan, 1d0 * rank, rank == 1)
        call redop_create_max(REDOP_TYPE_DOUBLE, REDOP_NAN_IGNORE, op, ierror)
        call redop_allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE_PRECISION, op, MPI_COMM_WORLD, ierror)
        call expect_ok(same(x, merge(0d0, ranks - 1d0, ranks == 2)), 'max')
        call redop_free(op)
        y = -rank
        call redop_create_min(REDOP_TYPE_FLOAT, REDOP_NAN_PROPAGATE, op, ierror)
        call reduce_with(op, y)
        call expect_ok(nint(y) == 1 - ranks, 'min')
        least = redop_indexed_float(-rank, 10 + rank)
        call redop_create_argmin(REDOP_TYPE_FLOAT, REDOP_NAN_PROPAGATE, op, ierror)
        call reduce_with(op, least)
        call expect_ok(least%index == 9 + ranks, 'argmin')
        if (rank < 2) most = redop_indexed_double(-5 - rank, rank)
        call redop_create_argmax(REDOP_TYPE_DOUBLE, REDOP_NAN_IGNORE, op, ierror)
        call reduce_with(op, most)
        call expect_ok(most%index == 0, 'argmax, where an entry starts empty')
    end subroutine

    subroutine top_k()
        type(redop_op) :: op
        type(redop_indexed_double) :: list(3)
        real(c_double) :: values(3)
        values = [1d0 * rank, 99d0, 10d0 + rank]
        call redop_top_k_select(REDOP_LARGEST, values(::2), 1_c_int64_t + 2 * rank, list, ierror)
        call expect_ok(all(list%index == [2_c_int64_t + 2 * rank, 1_c_int64_t + 2 * rank, &
                                          REDOP_NO_INDEX]), 'select')
        call redop_create_top_k(3, REDOP_LARGEST, op, ierror)
        call reduce_with(op, list)
        call expect_ok(list(1)%index == 2 * ranks .and. list(2)%index == max(2 * ranks - 2, 1), 'top-k')
        call redop_top_k_select(REDOP_SMALLEST, values, 100_c_int64_t, list, ierror, &
                                indices=[7_c_int64_t, 8_c_int64_t, 9_c_int64_t])
        call expect_ok(all(list%index == [107, 109, 108]), 'select with indices')
        call redop_top_k_select(REDOP_SMALLEST, values, 0_c_int64_t, list, ierror, [1_c_int64_t])
        call expect_error(REDOP_ERR_ARG, 'differ in size')
    end subroutine

    subroutine statistics()
        type(redop_op) :: op
        type(redop_moments) :: moments
        real(c_double) :: grid(2, 2), answers(3)
        grid = reshape([1d0, 99d0, 3d0, 99d0], [2, 2])
        call redop_moments_add(moments, grid(1, :), ierror)
        call redop_create_moments(op, ierror)
        call reduce_with(op, moments)
        call expect_ok(moments%count == 2 * ranks .and. same(moments%mean, 2d0) .and. &
            abs(moments%variance - 1) < 1d-14 .and. same(moments%min, 1d0) .and. &
            same(moments%max, 3d0), 'moments')
        call add_assumed_size(moments, grid)
        call expect_error(REDOP_ERR_ARG, 'size is unknown')
        call expect(moments%count == 2 * ranks, 'a refusal adds nothing')

        call redop_quantiles(grid, [0d0, 0.45d0, 1d0], 0d0, REDOP_NAN_IGNORE, answers, &
                             MPI_COMM_WORLD, ierror)
        call expect_ok(all(nint(answers) == [1, 3, 99]), 'quantiles')
        call redop_quantiles(grid, [0d0], 0d0, REDOP_NAN_IGNORE, answers(:merge(2, 1, rank == 0)), &
                             MPI_COMM_WORLD, ierror)
        call expect(ierror == REDOP_ERR_ARG, "one rank's wrong size fails all")
    end subroutine

    subroutine components()
        type(redop_sparse_double), target :: entries(3)
        real(c_double), pointer :: values(:)
        type(redop_indexed_double) :: best(1)
        real(c_double) :: dot
        entries%index = [7, 8, 9]
        entries%value = [1, 3, 2]
        values => entries%value
        call redop_exact_dot(entries%value, values, dot, MPI_COMM_SELF, ierror)
        call expect_ok(same(dot, 14d0), 'a dot product of components')
        call redop_top_k_select(REDOP_LARGEST, values, 0_c_int64_t, best, ierror, entries%index)
        call expect_ok(best(1)%index == 8, 'a selection from components')
    end subroutine

    subroutine add_assumed_size(moments, values)
        type(redop_moments), intent(inout) :: moments
        real(c_double), intent(in) :: values(*)
        call redop_moments_add(moments, values, ierror)
    end subroutine

    subroutine half_sums()
        type(redop_op) :: op
        integer(c_int16_t) :: bits
        bits = int(z'3c00', c_int16_t)
        call redop_create_float16_sum(op, ierror)
        call redop_reduce_local((bits), bits, 1, redop_mpi_type(op), op, ierror)
        call expect_ok(bits == int(z'4000'), 'float16')
        call redop_free(op)
        call redop_create_bfloat16_sum(op, ierror)
        call redop_reduce_local((bits), bits, 1, redop_mpi_type(op), op, ierror)
        call expect_ok(bits == int(z'4080'), 'bfloat16')
        call redop_free(op)
    end subroutine

    subroutine accumulators()
        type(redop_op) :: op
        type(redop_accumulator) :: sums(2)
        type(redop_dot_accumulator) :: dots(2)
        real(c_double) :: total, x(3)
        call redop_accumulator_add(sums(1), cancelling(:2), ierror)
        call redop_accumulator_add(sums(2), cancelling(3), ierror)
        call redop_accumulator_merge(sums(1), sums(2), ierror)
        call redop_create_exact_sum(op, ierror)
        call reduce_with(op, sums(1))
        call redop_accumulator_round(sums(1), total, ierror)
        call expect_ok(same(total, 1d0 * ranks), 'accumulator')

        call redop_dot_accumulator_add(dots(1), [1d200, 3d0], [1d200, 2d0], ierror)
        call redop_dot_accumulator_add(dots(2), 1d200, -1d200, ierror)
        call redop_dot_accumulator_merge(dots(1), dots(2), ierror)
        call redop_dot_accumulator_round(dots(1), total, ierror)
        call expect_ok(same(total, 6d0), 'dot accumulator')

        x = [1d200, 3d0, 1d200]
        call redop_exact_dot(x(3:1:-1), [1d200, 2d0, -1d200], total, MPI_COMM_WORLD, ierror)
        call expect_ok(same(total, 6d0 * ranks), 'exact dot')
        call redop_exact_dot(x, x(:merge(2, 3, rank == 0)), total, MPI_COMM_WORLD, ierror)
        if (rank == 0) call expect_error(REDOP_ERR_ARG, 'are 3 and 2')
        if (rank /= 0) call expect_error(REDOP_ERR_ARG, 'another rank')
    end subroutine

end module
