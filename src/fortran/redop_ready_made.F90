! Not for direct use. The ready-made ops of redop/ops.h, and their helpers.
module redop_ready_made
    use, intrinsic :: iso_c_binding
    use redop_base
    use redop_elements
    implicit none
    private

    public :: redop_create_record, redop_create_min, redop_create_max, redop_create_argmin, &
        redop_create_argmax, redop_create_top_k, redop_create_moments, redop_create_float16_sum, &
        redop_create_bfloat16_sum, redop_create_exact_sum, redop_top_k_select, redop_moments_add, &
        redop_accumulator_add, redop_accumulator_merge, redop_accumulator_round, &
        redop_dot_accumulator_add, redop_dot_accumulator_merge, redop_dot_accumulator_round, &
        redop_field_of
    public :: rdp_fortran_exact_sum, rdp_fortran_exact_dot, rdp_fortran_quantiles

    ! redop_field_of(r, r%member, rule) finds a member's offset, type and count.
    interface redop_field_of
        module procedure field_int8, field_int16, field_int32, field_int64, field_bool, &
            field_logical, field_float, field_double, field_accumulator, field_dot_accumulator, &
            field_indexed_float, field_indexed_double
    end interface

    interface
        subroutine rdp_fortran_field(record, member, type, rule, field) bind(C)
            import
            type(*), intent(in) :: record, member(..)
            integer(c_int), value :: type, rule
            type(redop_field), intent(out) :: field
        end subroutine

        integer(c_int) function c_record(fields, count, bytes, op) &
            bind(C, name='redop_create_record')
            import
            type(redop_field), intent(in) :: fields(*)
            integer(c_size_t), value :: count, bytes
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_min(type, policy, op) bind(C, name='redop_create_min')
            import
            integer(c_int), value :: type, policy
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_max(type, policy, op) bind(C, name='redop_create_max')
            import
            integer(c_int), value :: type, policy
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_argmin(type, policy, op) bind(C, name='redop_create_argmin')
            import
            integer(c_int), value :: type, policy
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_argmax(type, policy, op) bind(C, name='redop_create_argmax')
            import
            integer(c_int), value :: type, policy
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_top_k(k, order, op) bind(C, name='redop_create_top_k')
            import
            integer(c_size_t), value :: k
            integer(c_int), value :: order
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_moments(op) bind(C, name='redop_create_moments')
            import
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_float16_sum(op) bind(C, name='redop_create_float16_sum')
            import
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_bfloat16_sum(op) bind(C, name='redop_create_bfloat16_sum')
            import
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_exact_sum(op) bind(C, name='redop_create_exact_sum')
            import
            type(c_ptr), intent(inout) :: op
        end function

        integer(c_int) function c_select(k, order, values, indices, first_index, count, list) &
            bind(C, name='redop_top_k_select')
            import
            integer(c_size_t), value :: k, count
            integer(c_int), value :: order
            real(c_double), intent(in) :: values(*)
            integer(c_int64_t), intent(in), optional :: indices(*)
            integer(c_int64_t), value :: first_index
            type(redop_indexed_double), intent(inout) :: list(*)
        end function

        integer(c_int) function rdp_fortran_moments_add(moments, values) bind(C)
            import
            type(redop_moments), intent(inout) :: moments
            real(c_double), intent(in) :: values(..)
        end function

        integer(c_int) function rdp_fortran_accumulator_add(accumulator, values) bind(C)
            import
            type(redop_accumulator), intent(inout) :: accumulator
            real(c_double), intent(in) :: values(..)
        end function

        integer(c_int) function c_accumulator_merge(accumulator, other) &
            bind(C, name='redop_accumulator_merge')
            import
            type(redop_accumulator), intent(inout) :: accumulator
            type(redop_accumulator), intent(in) :: other
        end function

        integer(c_int) function c_accumulator_round(accumulator, total) &
            bind(C, name='redop_accumulator_round')
            import
            type(redop_accumulator), intent(in) :: accumulator
            real(c_double), intent(inout) :: total
        end function

        integer(c_int) function rdp_fortran_dot_accumulator_add(accumulator, x, y) bind(C)
            import
            type(redop_dot_accumulator), intent(inout) :: accumulator
            real(c_double), intent(in) :: x(..), y(..)
        end function

        integer(c_int) function c_dot_accumulator_merge(accumulator, other) &
            bind(C, name='redop_dot_accumulator_merge')
            import
            type(redop_dot_accumulator), intent(inout) :: accumulator
            type(redop_dot_accumulator), intent(in) :: other
        end function

        integer(c_int) function c_dot_accumulator_round(accumulator, total) &
            bind(C, name='redop_dot_accumulator_round')
            import
            type(redop_dot_accumulator), intent(in) :: accumulator
            real(c_double), intent(inout) :: total
        end function

        integer(c_int) function rdp_fortran_exact_sum(values, count, total, comm) bind(C)
            import
            real(c_double), intent(in) :: values(..)
            integer(c_size_t), value :: count
            real(c_double), intent(inout) :: total
            integer(c_int), value :: comm
        end function

        integer(c_int) function rdp_fortran_exact_dot(x, y, dot, comm) bind(C)
            import
            real(c_double), intent(in) :: x(..), y(..)
            real(c_double), intent(inout) :: dot
            integer(c_int), value :: comm
        end function

        integer(c_int) function rdp_fortran_quantiles(values, fractions, count, relative_error, &
                                                      policy, quantiles, room, comm) bind(C)
            import
            real(c_double), intent(in) :: values(..), fractions(*)
            integer(c_size_t), value :: count, room
            real(c_double), value :: relative_error
            integer(c_int), value :: policy, comm
            real(c_double), intent(inout) :: quantiles(*)
        end function
    end interface

contains

    ! Only the size of record is used.
    subroutine redop_create_record(fields, record, op, ierror)
        type(redop_field), intent(in) :: fields(:)
        class(*), intent(in) :: record
        type(redop_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = c_record(fields, size(fields, kind=c_size_t), storage_size(record, c_size_t) / 8, &
                          op%handle)
    end subroutine

    subroutine redop_create_min(type, policy, op, ierror)
        integer, intent(in) :: type, policy
        type(redop_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = c_min(type, policy, op%handle)
    end subroutine

    subroutine redop_create_max(type, policy, op, ierror)
        integer, intent(in) :: type, policy
        type(redop_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = c_max(type, policy, op%handle)
    end subroutine

    subroutine redop_create_argmin(type, policy, op, ierror)
        integer, intent(in) :: type, policy
        type(redop_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = c_argmin(type, policy, op%handle)
    end subroutine

    subroutine redop_create_argmax(type, policy, op, ierror)
        integer, intent(in) :: type, policy
        type(redop_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = c_argmax(type, policy, op%handle)
    end subroutine

    subroutine redop_create_top_k(k, order, op, ierror)
        integer, intent(in) :: k, order
        type(redop_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = c_top_k(int(k, c_size_t), order, op%handle)
    end subroutine

    subroutine redop_create_moments(op, ierror)
        type(redop_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = c_moments(op%handle)
    end subroutine

    subroutine redop_create_float16_sum(op, ierror)
        type(redop_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = c_float16_sum(op%handle)
    end subroutine

    subroutine redop_create_bfloat16_sum(op, ierror)
        type(redop_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = c_bfloat16_sum(op%handle)
    end subroutine

    subroutine redop_create_exact_sum(op, ierror)
        type(redop_op), intent(inout) :: op
        integer, intent(out) :: ierror
        ierror = c_exact_sum(op%handle)
    end subroutine

    ! k is the size of list. values(i) has the index first_index + i - 1, or with indices,
    ! first_index + indices(i).
    subroutine redop_top_k_select(order, values, first_index, list, ierror, indices)
        integer, intent(in) :: order
        real(c_double), intent(in) :: values(:)
        integer(c_int64_t), intent(in) :: first_index
        type(redop_indexed_double), intent(inout) :: list(:)
        integer, intent(out) :: ierror
        integer(c_int64_t), intent(in), optional :: indices(:)
        integer(c_size_t) :: k, count
        k = size(list, kind=c_size_t)
        count = size(values, kind=c_size_t)
        if (.not. present(indices)) then
            ierror = c_select(k, order, values, first_index=first_index, count=count, list=list)
        else if (size(indices, kind=c_size_t) == count) then
            ierror = c_select(k, order, values, indices, first_index, count, list)
        else
            ierror = rdp_fail(REDOP_ERR_ARG, 'redop_top_k_select: values and indices differ in size')
        end if
    end subroutine

    subroutine redop_moments_add(moments, values, ierror)
        type(redop_moments), intent(inout) :: moments
        real(c_double), intent(in) :: values(..)
        integer, intent(out) :: ierror
        ierror = rdp_fortran_moments_add(moments, values)
    end subroutine

    subroutine redop_accumulator_add(accumulator, values, ierror)
        type(redop_accumulator), intent(inout) :: accumulator
        real(c_double), intent(in) :: values(..)
        integer, intent(out) :: ierror
        ierror = rdp_fortran_accumulator_add(accumulator, values)
    end subroutine

    subroutine redop_accumulator_merge(accumulator, other, ierror)
        type(redop_accumulator), intent(inout) :: accumulator
        type(redop_accumulator), intent(in) :: other
        integer, intent(out) :: ierror
        ierror = c_accumulator_merge(accumulator, other)
    end subroutine

    subroutine redop_accumulator_round(accumulator, total, ierror)
        type(redop_accumulator), intent(in) :: accumulator
        real(c_double), intent(inout) :: total
        integer, intent(out) :: ierror
        ierror = c_accumulator_round(accumulator, total)
    end subroutine

    subroutine redop_dot_accumulator_add(accumulator, x, y, ierror)
        type(redop_dot_accumulator), intent(inout) :: accumulator
        real(c_double), intent(in) :: x(..), y(..)
        integer, intent(out) :: ierror
        ierror = rdp_fortran_dot_accumulator_add(accumulator, x, y)
    end subroutine

    subroutine redop_dot_accumulator_merge(accumulator, other, ierror)
        type(redop_dot_accumulator), intent(inout) :: accumulator
        type(redop_dot_accumulator), intent(in) :: other
        integer, intent(out) :: ierror
        ierror = c_dot_accumulator_merge(accumulator, other)
    end subroutine

    subroutine redop_dot_accumulator_round(accumulator, total, ierror)
        type(redop_dot_accumulator), intent(in) :: accumulator
        real(c_double), intent(inout) :: total
        integer, intent(out) :: ierror
        ierror = c_dot_accumulator_round(accumulator, total)
    end subroutine

#define FIELD_OF field_int8
#define MEMBER_TYPE integer(c_int8_t)
#define TYPE_CODE REDOP_TYPE_INT8
#include "field_of.inc"
#define FIELD_OF field_int16
#define MEMBER_TYPE integer(c_int16_t)
#define TYPE_CODE REDOP_TYPE_INT16
#include "field_of.inc"
#define FIELD_OF field_int32
#define MEMBER_TYPE integer(c_int32_t)
#define TYPE_CODE REDOP_TYPE_INT32
#include "field_of.inc"
#define FIELD_OF field_int64
#define MEMBER_TYPE integer(c_int64_t)
#define TYPE_CODE REDOP_TYPE_INT64
#include "field_of.inc"
#define FIELD_OF field_bool
#define MEMBER_TYPE logical(c_bool)
#define TYPE_CODE REDOP_TYPE_UINT8
#include "field_of.inc"
#define FIELD_OF field_logical
#define MEMBER_TYPE logical
#define TYPE_CODE REDOP_TYPE_INT32
#include "field_of.inc"
#define FIELD_OF field_float
#define MEMBER_TYPE real(c_float)
#define TYPE_CODE REDOP_TYPE_FLOAT
#include "field_of.inc"
#define FIELD_OF field_double
#define MEMBER_TYPE real(c_double)
#define TYPE_CODE REDOP_TYPE_DOUBLE
#include "field_of.inc"
#define FIELD_OF field_accumulator
#define MEMBER_TYPE type(redop_accumulator)
#define TYPE_CODE REDOP_TYPE_ACCUMULATOR
#include "field_of.inc"
#define FIELD_OF field_dot_accumulator
#define MEMBER_TYPE type(redop_dot_accumulator)
#define TYPE_CODE REDOP_TYPE_DOT_ACCUMULATOR
#include "field_of.inc"
#define FIELD_OF field_indexed_float
#define MEMBER_TYPE type(redop_indexed_float)
#define TYPE_CODE REDOP_TYPE_INDEXED_FLOAT
#include "field_of.inc"
#define FIELD_OF field_indexed_double
#define MEMBER_TYPE type(redop_indexed_double)
#define TYPE_CODE REDOP_TYPE_INDEXED_DOUBLE
#include "field_of.inc"

end module
