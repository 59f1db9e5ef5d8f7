! A Fortran program that knows nothing of redop, for each of MPI's three bindings.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#define IERROR
#else
#define HANDLE(kind) integer
#define IERROR , ierror
#endif

module client
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  use, intrinsic :: iso_c_binding
  implicit none
#ifdef MPIF_H
  include 'mpif.h'
#endif
  HANDLE(MPI_Datatype) :: absolute
  integer(MPI_ADDRESS_KIND) :: address(1) = 0
contains

  ! Keeps the lower rank's value, of an integer or of the datatype of addresses.
  subroutine keep_first(first, second, count, datatype)
#ifdef USE_MPI_F08
    type(c_ptr), value :: first, second
#define ADDRESS_OF(buffer) buffer
#else
    integer, target :: first(*), second(*)
#define ADDRESS_OF(buffer) c_loc(buffer)
#endif
    integer :: count
    HANDLE(MPI_Datatype) :: datatype
    integer, pointer :: from(:), to(:)
    integer(c_intptr_t) :: offset
    if (datatype /= absolute .and. datatype /= MPI_INTEGER) error stop 'the datatype'
    offset = merge(address(1), 0_MPI_ADDRESS_KIND, datatype == absolute)
    call c_f_pointer(transfer(transfer(ADDRESS_OF(first), offset) + offset, c_null_ptr), from, [count])
    call c_f_pointer(transfer(transfer(ADDRESS_OF(second), offset) + offset, c_null_ptr), to, [count])
    to = from
  end subroutine

  subroutine run() bind(c)
    integer :: ierror, rank, ranks, values(6), results(6)
    integer, volatile :: lone
    integer, pointer :: shared(:)
#ifdef USE_MPI_F08
    type(c_ptr) :: base
#else
    integer(MPI_ADDRESS_KIND) :: base
#endif
    HANDLE(MPI_Op) :: op
    HANDLE(MPI_Comm) :: brief
    call MPI_Init(ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
    call MPI_Get_address(lone, address(1), ierror)
    call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute, ierror)
    call MPI_Type_commit(absolute, ierror)
    call MPI_Op_create(keep_first, .false., op, ierror)

    values = 1
    ierror = -1
    call MPI_Reduce(values, results, 6, MPI_INTEGER, MPI_SUM, 1, MPI_COMM_WORLD, ierror)
    if (ierror /= MPI_SUCCESS .or. (rank == 1 .and. any(results /= ranks))) error stop 'reduce'
    call MPI_Allreduce(MPI_IN_PLACE, values, 6, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD IERROR)
    if (any(values /= ranks)) error stop 'in place'
    values = 7 + rank
    call MPI_Reduce_scatter_block(values, results, 2, MPI_INTEGER, op, MPI_COMM_WORLD IERROR)
    if (any(results(1:2) /= 7)) error stop 'user op'
    lone = 7 + rank
    call MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, 1, absolute, op, MPI_COMM_WORLD IERROR)
    if (lone /= 7) error stop 'bottom'

    call MPI_Alloc_mem(32768_MPI_ADDRESS_KIND, MPI_INFO_NULL, base, ierror)
    call c_f_pointer(transfer(base, c_null_ptr), shared, [8192])
    shared = 1
    call MPI_Scan(MPI_IN_PLACE, shared, 8192, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD IERROR)
    if (any(shared /= rank + 1)) error stop 'scan'
    call MPI_Free_mem(shared, ierror)

    call MPI_Comm_dup(MPI_COMM_WORLD, brief, ierror)
    call MPI_Comm_set_errhandler(brief, MPI_ERRORS_RETURN, ierror)
    call MPI_Reduce(values, results, 1, MPI_INTEGER, MPI_SUM, ranks, brief, ierror)
    if (ierror == MPI_SUCCESS) error stop 'a bad root'
    call MPI_Comm_free(brief IERROR)
    if (brief /= MPI_COMM_NULL) error stop 'free'
    call MPI_Op_free(op, ierror)
    call MPI_Type_free(absolute, ierror)
    call MPI_Finalize(ierror)
    print '(a)', 'all right'
  end subroutine
end module

#ifndef PLUGIN
program main
  use client, only: run
  call run()
end program
#endif
