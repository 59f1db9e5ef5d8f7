! The same tests for `use mpi` and, with F08 defined, for `use mpi_f08`.
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

module support
    use, intrinsic :: iso_c_binding
#ifdef F08
    use mpi_f08
    use redop_f08
#else
    use mpi
    use redop
#endif
    implicit none

    integer :: rank, ranks, ierror, reported_code = 0
    character(200) :: reported = ''

    ! Composes maps x -> scale * x + shift, each packed into one integer. It does not commute.
    type, extends(redop_closure) :: composition
        integer, allocatable :: modulus
        integer, pointer :: finalized => null()
    contains
        procedure :: combine
        final :: count_finalization
    end type

contains

    elemental integer function then(first, second, modulus)
        integer, intent(in) :: first, second, modulus
        then = modulo((first / 1000) * (second / 1000), modulus) * 1000 + &
               modulo((second / 1000) * modulo(first, 1000) + modulo(second, 1000), modulus)
    end function

    integer function combine(self, invec, inoutvec, count, datatype) result(status)
        class(composition), intent(in) :: self
        type(c_ptr), intent(in) :: invec, inoutvec
        integer(c_int64_t), intent(in) :: count
        HANDLE(MPI_Datatype), intent(in) :: datatype
        integer, pointer :: a(:), b(:)
        status = REDOP_SUCCESS
        if (datatype /= MPI_INTEGER) then
            status = redop_fail('100% integers, please')
            return
        end if
        call c_f_pointer(invec, a, [count])
        call c_f_pointer(inoutvec, b, [count])
        b = then(a, b, self%modulus)
    end function

    subroutine count_finalization(self)
        type(composition), intent(inout) :: self
        if (associated(self%finalized)) self%finalized = self%finalized + 1
    end subroutine

    ! The closure that is passed ends here, so the op must have its own copy.
    subroutine create(modulus, op, finalized)
        integer, intent(in) :: modulus
        type(redop_op), intent(inout) :: op
        integer, target, optional :: finalized
        type(composition) :: closure
        closure%modulus = modulus
        if (present(finalized)) closure%finalized => finalized
        call redop_create(closure, .false., op, ierror)
        closure%modulus = 1
        closure%finalized => null()
    end subroutine

    function terms(of_rank, count)
        integer, intent(in) :: of_rank, count
        integer :: terms(count), i
        terms = [((1 + modulo(i + 7 * of_rank, 96)) * 1000 + modulo(3 * i + of_rank, 97), i=1, count)]
    end function

    function folded(count, modulus)
        integer, intent(in) :: count, modulus
        integer :: folded(count), other
        folded = terms(0, count)
        do other = 1, ranks - 1
            folded = then(folded, terms(other, count), modulus)
        end do
    end function

    subroutine expect(condition, what)
        logical, intent(in) :: condition
        character(*), intent(in) :: what
        if (condition) return
        print '(a, i0, a, i0, 4a)', 'FAILED on rank ', rank, ', ierror ', ierror, ': ', what, &
            '; last error: ', redop_last_error()
        error stop 1
    end subroutine

    subroutine expect_ok(condition, what)
        logical, intent(in) :: condition
        character(*), intent(in) :: what
        call expect(ierror == REDOP_SUCCESS .and. condition, what)
    end subroutine

    subroutine expect_error(code, words)
        integer, intent(in) :: code
        character(*), intent(in) :: words
        character(:), allocatable :: message
        message = redop_last_error()
        call expect(ierror == code .and. index(message, words) > 0, words)
    end subroutine

    logical function keep_report(code, message)
        integer, intent(in) :: code
        character(*), intent(in) :: message
        reported_code = code
        reported = message
        keep_report = .true.
    end function

    logical function same(a, b)
        real(c_double), intent(in) :: a, b
        same = transfer(a, 0_c_int64_t) == transfer(b, 0_c_int64_t)
    end function

end module

#include "merges.inc"
#include "ready_made.inc"
#include "requests.inc"

program modules
    use support
    use merge_tests
    use ready_made_tests
    use request_tests
    implicit none
    type(redop_op) :: op
    integer :: one(1) = 1, other(1)
    integer, target :: finalized_late = 0

    call create(97, op)
    call expect_error(REDOP_ERR_STATE, 'MPI_Init')
    call redop_wrap(MPI_SUM, op, ierror)
    call expect_error(REDOP_ERR_STATE, 'MPI_Init')

    call MPI_Init(ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
    call create(97, op, finalized_late)
    call expect_ok(.true., 'create')

    call each_op_has_its_own_data()
    call collectives(0)
    call collectives(5)
    call collectives(30011)
    call sections()
    call short_arrays()
    call one_short_array()
    call wrapped_ops()
    call exact_sums()
    call failures()
    call failing_mpi()
    call shared_buffers()
    call scans_and_uneven_scatters(0)
    call scans_and_uneven_scatters(3001)
    call test_requests(op)
    call test_ready_made()
    call test_merges()

    call MPI_Finalize(ierror)
    call expect(finalized_late == 1, 'MPI_Finalize ends a closure')
    call redop_allreduce(one, other, 1, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
    call expect_error(REDOP_ERR_STATE, 'MPI_Finalize')
    call expect(redop_mpi_op(op) == MPI_OP_NULL, 'no MPI op after MPI_Finalize')
    call redop_free(op, ierror)
    call expect_ok(finalized_late == 1, 'free after MPI_Finalize')

contains

    subroutine each_op_has_its_own_data()
        type(redop_op) :: second
        integer :: send(40), recv(40)
        integer, target :: finalized
        finalized = 0
        call create(101, second, finalized)
        send = terms(rank, 40)
        call MPI_Allreduce(send, recv, 40, MPI_INTEGER, redop_mpi_op(op), MPI_COMM_WORLD, ierror)
        call expect(all(recv == folded(40, 97)), 'MPI_Allreduce, first op')
        call MPI_Allreduce(send, recv, 40, MPI_INTEGER, redop_mpi_op(second), MPI_COMM_WORLD, ierror)
        call expect(all(recv == folded(40, 101)), 'MPI_Allreduce, second op')
        call expect(finalized == 0, 'the closure lives')
        call redop_free(second)
        call expect(finalized == 1 .and. redop_mpi_op(second) == MPI_OP_NULL, 'free')
        call redop_allreduce(send, recv, 40, MPI_INTEGER, second, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_ARG, 'op is NULL')
    end subroutine

    subroutine collectives(n)
        integer, intent(in) :: n
        integer, allocatable :: send(:), recv(:), wanted(:)
        integer :: unused, root
        allocate (send(n * ranks), wanted(n * ranks), recv(n))
        send(:) = terms(rank, n * ranks)
        wanted(:) = folded(n * ranks, 97)
        root = ranks - 1

        recv = 0
        call redop_allreduce(send, recv, n, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_ok(all(recv == wanted(:n)), 'allreduce')
        recv = send(:n)
        call redop_allreduce(MPI_IN_PLACE, recv, int(n, MPI_COUNT_KIND), MPI_INTEGER, op, &
                             MPI_COMM_WORLD, ierror)
        call expect_ok(all(recv == wanted(:n)), 'allreduce in place')

        recv = 0
        call redop_reduce(send, recv, n, MPI_INTEGER, op, 0, MPI_COMM_WORLD, ierror)
        call expect_ok(all(recv == merge(wanted(:n), 0, rank == 0)), 'reduce')
        recv = send(:n)
        if (rank == root) then
            call redop_reduce(MPI_IN_PLACE, recv, n, MPI_INTEGER, op, root, MPI_COMM_WORLD, ierror)
        else
            call redop_reduce(recv, unused, n, MPI_INTEGER, op, root, MPI_COMM_WORLD, ierror)
        end if
        call expect_ok(all(recv == merge(wanted(:n), send(:n), rank == root)), 'reduce in place')

        recv = terms(1, n)
        call redop_reduce_local(terms(0, n), recv, n, MPI_INTEGER, op, ierror)
        call expect_ok(all(recv == then(terms(0, n), terms(1, n), 97)), 'reduce_local')

        call redop_reduce_scatter_block(send, recv, n, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_ok(all(recv == wanted(rank * n + 1:rank * n + n)), 'scatter')
        call redop_reduce_scatter_block(MPI_IN_PLACE, send, n, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_ok(all(send(:n) == recv), 'scatter in place')
    end subroutine

    subroutine scans_and_uneven_scatters(n)
        integer, intent(in) :: n
        integer, allocatable :: send(:), recv(:), wanted(:), counts(:)
        integer :: other, unused, before, own, total
        allocate (recv(2 * n), source=-1)
        allocate (wanted, source=terms(0, n))
        call redop_exscan(terms(rank, n), recv(::2), n, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        do other = 1, rank - 1
            wanted = then(wanted, terms(other, n), 97)
        end do
        call expect_ok(all(recv(::2) == merge(wanted, -1, rank > 0)), 'exscan')
        call redop_exscan(terms(rank, n), unused, n, MPI_INTEGER, op, MPI_COMM_SELF, ierror)
        call expect_ok(.true., "the first rank's exscan has no result")
        if (rank > 0) wanted = then(wanted, terms(rank, n), 97)
        recv(::2) = terms(rank, n)
        call redop_scan(MPI_IN_PLACE, recv(::2), n, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_ok(all(recv(::2) == wanted) .and. all(recv(2::2) == -1), 'scan')

        allocate (counts, source=[(other * n, other=0, ranks - 1)])
        before = sum(counts(:rank))
        own = counts(rank + 1)
        total = sum(counts)
        allocate (send, source=terms(rank, total))
        wanted = folded(total, 97)
        recv = [(0, other=1, own)]
        call redop_reduce_scatter(send, recv, counts, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_ok(all(recv == wanted(before + 1:before + own)), 'uneven scatter')
        call redop_reduce_scatter(MPI_IN_PLACE, send, int(counts, c_int64_t), MPI_INTEGER, op, &
                                  MPI_COMM_WORLD, ierror)
        call expect_ok(all(send(:own) == recv), 'uneven scatter in place')
        call redop_reduce_scatter(send, recv, counts(2:), MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_ARG, 'counts for')
        call redop_reduce_scatter(send, recv, counts - 1, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_ARG, 'count of rank 0 is -1')
        call redop_reduce_scatter(send, recv, counts + 1, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_ARG, 'sendbuf is too short')
        call redop_reduce_scatter([1, 1], unused, [2], MPI_INTEGER, op, MPI_COMM_SELF, ierror)
        call expect_error(REDOP_ERR_ARG, 'recvbuf is too short')
    end subroutine

    subroutine sections()
        type :: pair
            integer :: key, value
        end type
        integer :: line(24), grid(5, 4, 3), wanted(5, 4, 3), packed(12)
        type(pair), target :: pairs(12)
        integer, pointer :: values(:)

        line = -1
        line(24:1:-2) = terms(rank, 12)
        grid = -2
        wanted = grid
        wanted(2:4, 1:4:3, 2:3) = reshape(folded(12, 97), [3, 2, 2])
        call redop_allreduce(line(24:1:-2), grid(2:4, 1:4:3, 2:3), 12, MPI_INTEGER, op, &
                             MPI_COMM_WORLD, ierror)
        call expect_ok(all(grid == wanted), 'reversed and three-dimensional sections')

        packed = terms(rank, 12)
        packed(:7) = folded(7, 97)
        call redop_allreduce(MPI_IN_PLACE, line(24:1:-2), 7, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_ok(all(line(24:1:-2) == packed) .and. all(line(1::2) == -1), 'part of a section')

        pairs%key = -3
        pairs%value = terms(rank, 12)
        call redop_allreduce(MPI_IN_PLACE, pairs%value, 12, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_ok(all(pairs%value == folded(12, 97)) .and. all(pairs%key == -3), 'components')

        values => pairs%value
        values = terms(rank, 12)
        call redop_allreduce(MPI_IN_PLACE, values, 12, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_ok(all(values == folded(12, 97)) .and. all(pairs%key == -3), 'pointer')

        packed = terms(rank, 12)
        call assumed_size(packed, 12)
        call expect_ok(all(packed == folded(12, 97)), 'assumed size')
    end subroutine

    subroutine assumed_size(array, n)
        integer, intent(inout) :: array(*)
        integer, intent(in) :: n
        call redop_allreduce(MPI_IN_PLACE, array, n, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
    end subroutine

    subroutine short_arrays()
        integer :: long(100), short(9), last
        long = 1001
        short = 5
        call redop_allreduce(short, long, 10, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_ARG, 'sendbuf is too short: it has 36 bytes')
        call redop_allreduce(long, short(::2), 6, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_ARG, 'recvbuf is too short: it has 20 bytes')
        call redop_allreduce(long, short, 9, MPI_DOUBLE_PRECISION, op, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_ARG, 'need 72')
        call redop_allreduce(long(1), short, 2, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_ARG, 'pass a section')
        call redop_reduce(long, short, 10, MPI_INTEGER, op, 0, MPI_COMM_SELF, ierror)
        call expect_error(REDOP_ERR_ARG, 'recvbuf is too short')
        call redop_reduce_local(long, short, 10, MPI_INTEGER, op, ierror)
        call expect_error(REDOP_ERR_ARG, 'inoutvec is too short')
        call redop_reduce_scatter_block(long(:2 * ranks - 1), short, 2, MPI_INTEGER, op, &
                                        MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_ARG, 'sendbuf is too short')
        call redop_reduce_scatter_block(MPI_IN_PLACE, long(:2 * ranks - 1), 2, MPI_INTEGER, op, &
                                        MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_ARG, 'recvbuf is too short')
        do last = 2, 4, 2
            call redop_allreduce(long, short(5:last), 1, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
            call expect_error(REDOP_ERR_ARG, 'it has 0 bytes')
        end do
        call redop_allreduce(long, short, huge(0_c_int64_t), MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_LIMIT, 'more than memory')
        call redop_allreduce(long, short, -1, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_error(REDOP_ERR_ARG, 'count')
        call redop_allreduce(long, short, 1, MPI_INTEGER, op, MPI_COMM_NULL, ierror)
        call expect_error(REDOP_ERR_ARG, 'MPI_COMM_NULL')
        call expect(all(short == 5) .and. all(long == 1001), 'refused calls change nothing')
    end subroutine

    ! Without REDOP_CHECK=1 the other ranks would wait.
    subroutine one_short_array()
        integer :: array(4), status
        call get_environment_variable('REDOP_CHECK', status=status)
        if (status /= 0) return
        array = 1001
        call redop_allreduce(MPI_IN_PLACE, array(:merge(3, 4, rank == 0)), 4, MPI_INTEGER, op, &
                             MPI_COMM_WORLD, ierror)
        if (rank == 0) call expect_error(REDOP_ERR_ARG, 'too short')
        if (rank /= 0) call expect_error(REDOP_ERR_MISMATCH, 'rank 0')
    end subroutine

    subroutine wrapped_ops()
        type(redop_op) :: total, where_largest
        real(c_double) :: x, matrix(50, 40)
        integer :: located(2)
        call redop_wrap(MPI_SUM, total, ierror)
        call expect_ok(redop_mpi_op(total) == MPI_SUM, 'wrap')
        x = rank + 1
        matrix = x
        call redop_allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE_PRECISION, total, MPI_COMM_WORLD, ierror)
        call expect_ok(same(x, 0.5d0 * ranks * (ranks + 1)), 'MPI_SUM of a scalar')
        call redop_allreduce(MPI_IN_PLACE, matrix, size(matrix), MPI_DOUBLE_PRECISION, total, &
                             MPI_COMM_WORLD, ierror)
        call expect_ok(same(minval(matrix), x) .and. same(maxval(matrix), x), 'MPI_SUM of a matrix')

        call redop_wrap(MPI_MAXLOC, where_largest, ierror)
        located = [10 * rank, rank]
        call redop_allreduce(MPI_IN_PLACE, located, 1, MPI_2INTEGER, where_largest, MPI_COMM_WORLD, &
                             ierror)
        call expect_ok(all(located == [10, 1] * (ranks - 1)), 'MPI_MAXLOC')
        call redop_free(where_largest)
        call redop_free(total)
        call redop_wrap(MPI_OP_NULL, total, ierror)
        call expect_error(REDOP_ERR_ARG, 'MPI_OP_NULL')
    end subroutine

    subroutine exact_sums()
        real(c_double) :: values(2, 3), total
        integer :: last
        values(1, :) = [1d100, 1d0, -1d100]
        values(2, :) = 0.25d0
        call redop_exact_sum(values, total, MPI_COMM_WORLD, ierror)
        call expect_ok(same(total, 1.75d0 * ranks), 'exact sum')
        call redop_exact_sum(values(1, :), total, MPI_COMM_WORLD, ierror)
        call expect_ok(same(total, 1d0 * ranks), 'exact sum of a row')
        do last = 0, 2
            call redop_exact_sum(values(1, 3:last), total, MPI_COMM_WORLD, ierror)
            call expect_ok(same(total, 0d0), 'exact sum of nothing')
        end do
        call redop_exact_sum(values(2, 1), total, MPI_COMM_WORLD, ierror)
        call expect_ok(same(total, 0.25d0 * ranks), 'exact sum of a scalar')
    end subroutine

    subroutine failures()
        real :: a(3), b(3)
        a = 1
        b = 1
        call redop_reduce_local(a, b, 3, MPI_REAL, op, ierror)
        call expect_error(REDOP_ERR_OP, '100% integers, please')
        call expect(redop_strerror(ierror) == 'the op failed', 'strerror')
        call expect(redop_strerror(REDOP_ERR_UNSOUND) == 'the op is unsound', 'the last code')
        call redop_allreduce(a, b, 3, MPI_REAL, op, MPI_COMM_WORLD, ierror)
        call expect(ierror == merge(REDOP_ERR_OP, REDOP_SUCCESS, ranks > 1), 'failure spreads')

        call redop_set_error_handler(keep_report)
        call MPI_Reduce_local(a, b, 3, MPI_REAL, redop_mpi_op(op), ierror)
        call expect(reported_code == REDOP_ERR_OP .and. index(reported, 'please') > 0, 'handler')
        call redop_set_error_handler()
    end subroutine

    subroutine failing_mpi()
        interface
            integer(c_int) function fail_mpi_call(nth) bind(C)
                import :: c_int
                integer(c_int), value :: nth
            end function
        end interface
        integer :: send(3), recv(3), nth
        send = terms(rank, 3)
        recv = -1
        ! Two calls describe the communicator, then two the datatype for each array.
        do nth = 1, 6
            call expect(fail_mpi_call(nth) == 0, 'the last failure was reached')
            call redop_reduce(send, recv, 3, MPI_INTEGER, op, 0, MPI_COMM_SELF, ierror)
            if (nth <= 2) call expect_error(REDOP_ERR_MPI, 'communicator')
            if (nth > 2) call expect_error(REDOP_ERR_TYPE, 'datatype')
        end do
        call expect(fail_mpi_call(1) == 0, 'the last failure was reached')
        call redop_reduce_scatter_block(send, recv, 3, MPI_INTEGER, op, MPI_COMM_SELF, ierror)
        call expect_error(REDOP_ERR_MPI, 'communicator')
        call expect(all(recv == -1), 'failed calls change nothing')
    end subroutine

    subroutine shared_buffers()
        type(c_ptr) :: base
        integer, pointer :: array(:)
        call redop_alloc(-1_c_int64_t, MPI_COMM_WORLD, base, ierror)
        call expect_error(REDOP_ERR_ARG, 'bytes is -1')
        call redop_alloc(4 * 20000_c_int64_t, MPI_COMM_WORLD, base, ierror)
        call expect_ok(.true., 'alloc')
        call c_f_pointer(base, array, [20000])
        array = terms(rank, 20000)
        call redop_allreduce(MPI_IN_PLACE, array, 20000, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect_ok(all(array == folded(20000, 97)), 'allreduce in shared memory')
        call redop_dealloc(base, ierror)
        call expect_ok(.true., 'dealloc')
    end subroutine

end program
