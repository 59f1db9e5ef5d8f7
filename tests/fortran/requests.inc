module request_tests
    use support
    implicit none
    private
    public :: test_requests

contains

    subroutine test_requests(op)
        type(redop_op), intent(in) :: op
        call temporaries(op, 0)
        call temporaries(op, 7)
        call temporaries(op, 20011)
        call persistent(op)
        call holes()
        call refusals(op)
        if (ranks > 1) call intercommunicator(op)
    end subroutine

    ! The compiler passes a copy of a section here, and frees it on return.
    subroutine start_from_copy(array, n, op, request)
        integer, intent(in) :: n
        integer, intent(inout) :: array(n)
        type(redop_op), intent(in) :: op
        type(redop_request), intent(inout) :: request
        call redop_iallreduce(array, n, MPI_INTEGER, op, MPI_COMM_WORLD, request, ierror)
        array = 0
    end subroutine

    subroutine temporaries(op, n)
        type(redop_op), intent(in) :: op
        integer, intent(in) :: n
        type :: pair
            integer :: key, value
        end type
        type(redop_request) :: requests(3)
        type(redop_op) :: own
        type(pair), allocatable :: pairs(:)
        integer, allocatable :: line(:)
        logical :: done
        allocate (line(2 * n), source=-1)
        allocate (pairs(n), source=pair(-3, 0))
        line(::2) = terms(rank, n)
        call create(101, own)
        call redop_ireduce(line(::2), n, MPI_INTEGER, own, ranks - 1, MPI_COMM_WORLD, requests(1), ierror)
        call redop_free(own)
        call start_from_copy(line(::2), n, op, requests(2))
        call redop_iallreduce(terms(rank, n), int(n, c_int64_t), MPI_INTEGER, op, MPI_COMM_WORLD, &
                              requests(3), ierror)

        done = .false.
        do while (.not. done .and. ierror == REDOP_SUCCESS)
            call redop_test(requests(3), pairs%value, done, ierror)
        end do
        call expect_ok(all(pairs%value == folded(n, 97)) .and. all(pairs%key == -3), 'an expression')
        call redop_wait(requests(2), line(2 * n - 1:1:-2), ierror)
        call expect_ok(all(line(2 * n - 1:1:-2) == folded(n, 97)) .and. all(line(2::2) == -1), 'a copy')
        line = 0
        call redop_wait(requests(1), line, ierror)
        call expect_ok(all(line(:n) == merge(folded(n, 101), 0, rank == ranks - 1)), 'ireduce')
        line = 5
        call redop_wait(requests(2), line, ierror)
        call expect_ok(all(line == 5), 'a request that is complete writes nothing')
    end subroutine

    subroutine persistent(op)
        type(redop_op), intent(in) :: op
        type(redop_request) :: everywhere, at_root
        type(redop_op) :: total
        integer :: round, got(5), number
        call redop_wrap(MPI_SUM, total, ierror)
        call redop_allreduce_init(1, MPI_INTEGER, total, MPI_COMM_WORLD, everywhere, ierror)
        call redop_reduce_init(5, MPI_INTEGER, op, 0, MPI_COMM_WORLD, at_root, ierror)
        call redop_free(total)
        do round = 1, 3
            got = 0
            call redop_start(everywhere, round, ierror)
            call redop_start(at_root, terms(rank, 5), ierror)
            call redop_start(everywhere, 1000, ierror)
            call expect_error(REDOP_ERR_STATE, 'active')
            call redop_request_free(everywhere, ierror)
            call expect_error(REDOP_ERR_STATE, 'active')
            call redop_wait(at_root, got, ierror)
            call expect_ok(all(got == merge(folded(5, 97), 0, rank == 0)), 'persistent reduce')
            call redop_wait(everywhere, number, ierror)
            call expect_ok(number == round * ranks, 'persistent allreduce')
        end do
        call redop_start(at_root, got(:4), ierror)
        call expect_error(REDOP_ERR_ARG, 'sendbuf is too short')
        call redop_request_free(at_root, ierror)
        call redop_request_free(everywhere, ierror)
        call expect_ok(.true., 'free')
        call redop_start(everywhere, 1, ierror)
        call expect_error(REDOP_ERR_ARG, 'request is NULL')
    end subroutine

    subroutine holes()
        type :: row
            integer :: before, total, after
        end type
        type(row) :: one, rows(4)
        type(redop_op) :: op
        type(redop_request) :: request
        call redop_create_record([redop_field_of(one, one%total, REDOP_SUM)], one, op, ierror)
        rows = row(1, 2, 3)
        call redop_iallreduce(rows, 2, redop_mpi_type(op), op, MPI_COMM_WORLD, request, ierror)
        call redop_free(op)
        rows = row(7, 8, 9)
        call redop_wait(request, rows(::2), ierror)
        call expect_ok(all(rows%before == 7) .and. all(rows%after == 9), 'holes are left alone')
        call expect(all(rows%total == [2 * ranks, 8, 2 * ranks, 8]), 'elements with holes')
    end subroutine

    subroutine refusals(op)
        type(redop_op), intent(in) :: op
        type(redop_request) :: request
        integer :: got(3)
        real :: reals(3)
        call redop_iallreduce(MPI_IN_PLACE, 1, MPI_INTEGER, op, MPI_COMM_WORLD, request, ierror)
        call expect_error(REDOP_ERR_ARG, 'cannot be MPI_IN_PLACE')
        call redop_iallreduce([1], 3, MPI_INTEGER, op, MPI_COMM_WORLD, request, ierror)
        call expect_error(REDOP_ERR_ARG, 'sendbuf is too short')
        call redop_allreduce_init(3, MPI_INTEGER, op, MPI_COMM_NULL, request, ierror)
        call expect_error(REDOP_ERR_ARG, 'MPI_COMM_NULL')
        call redop_iallreduce(terms(rank, 3), 3, MPI_INTEGER, op, MPI_COMM_WORLD, request, ierror)
        call redop_wait(request, got(:2), ierror)
        call expect_error(REDOP_ERR_ARG, 'recvbuf is too short')
        call redop_wait(request, got, ierror)
        call expect_ok(all(got == folded(3, 97)), 'a wait after a refused one')

        reals = 4
        call redop_iallreduce(reals + 1, 3, MPI_REAL, op, MPI_COMM_WORLD, request, ierror)
        call redop_wait(request, reals, ierror)
        call expect(ierror == merge(REDOP_ERR_OP, REDOP_SUCCESS, ranks > 1), 'a failing op')
        call expect(all(nint(reals) == merge(4, 5, ranks > 1)), 'a failure writes nothing')
    end subroutine

    subroutine intercommunicator(op)
        type(redop_op), intent(in) :: op
        HANDLE(MPI_Comm) :: group, bridge
        type(redop_request) :: request
        integer :: got(3), wanted(3), other
        call MPI_Comm_split(MPI_COMM_WORLD, min(rank, 1), 0, group, ierror)
        call MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, merge(1, 0, rank == 0), 0, bridge, ierror)
        wanted = terms(merge(1, 0, rank == 0), 3)
        do other = 2, merge(ranks - 1, 0, rank == 0)
            wanted = then(wanted, terms(other, 3), 97)
        end do
        call redop_iallreduce(terms(rank, 3), 3, MPI_INTEGER, op, bridge, request, ierror)
        call redop_wait(request, got, ierror)
        call expect_ok(all(got == wanted), 'an intercommunicator')
        call MPI_Comm_free(bridge, ierror)
        call MPI_Comm_free(group, ierror)
    end subroutine

end module
