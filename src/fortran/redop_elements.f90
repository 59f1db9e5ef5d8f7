! Not for direct use. The constants and element types of redop/ops.h and redop/merges.h.
module redop_elements
    use, intrinsic :: iso_c_binding, only: c_int, c_int8_t, c_int16_t, c_int32_t, c_int64_t, &
        c_size_t, c_float, c_double
    implicit none
    private
    public :: rdp_type_of

    integer, parameter, public :: REDOP_TYPE_INT8 = 1, REDOP_TYPE_INT16 = 2, REDOP_TYPE_INT32 = 3, &
        REDOP_TYPE_INT64 = 4, REDOP_TYPE_UINT8 = 5, REDOP_TYPE_UINT16 = 6, REDOP_TYPE_UINT32 = 7, &
        REDOP_TYPE_UINT64 = 8, REDOP_TYPE_FLOAT = 9, REDOP_TYPE_DOUBLE = 10, &
        REDOP_TYPE_ACCUMULATOR = 11, REDOP_TYPE_DOT_ACCUMULATOR = 12, &
        REDOP_TYPE_INDEXED_FLOAT = 13, REDOP_TYPE_INDEXED_DOUBLE = 14
    integer, parameter, public :: REDOP_SUM = 1, REDOP_PRODUCT = 2, REDOP_MIN = 3, REDOP_MAX = 4, &
        REDOP_LOGICAL_AND = 5, REDOP_LOGICAL_OR = 6, REDOP_BITWISE_AND = 7, REDOP_BITWISE_OR = 8
    integer, parameter, public :: REDOP_NAN_PROPAGATE = 1, REDOP_NAN_IGNORE = 2
    integer, parameter, public :: REDOP_LARGEST = 1, REDOP_SMALLEST = 2
    integer(c_int64_t), parameter, public :: REDOP_NO_INDEX = huge(0_c_int64_t)

    ! What only merges take.
    integer, parameter, public :: RDP_TYPE_OTHER = 0, RDP_TYPE_TEXT = -1, &
        RDP_TYPE_SPARSE_DOUBLE = -2, RDP_TYPE_SPARSE_INT64 = -3

    type, public, bind(C) :: redop_field
        integer(c_size_t) :: offset
        integer(c_int) :: type
        integer(c_size_t) :: count
        integer(c_int) :: rule
    end type

    ! These five start empty.
    type, public, bind(C) :: redop_indexed_float
        real(c_float) :: value = 0
        integer(c_int64_t) :: index = REDOP_NO_INDEX
    end type

    type, public, bind(C) :: redop_indexed_double
        real(c_double) :: value = 0
        integer(c_int64_t) :: index = REDOP_NO_INDEX
    end type

    type, public, bind(C) :: redop_moments
        integer(c_int64_t) :: count = 0
        real(c_double) :: mean = 0, variance = 0, min = 0, max = 0, mean_rest = 0
    end type

    type, public, bind(C) :: redop_accumulator
        integer(c_int64_t) :: words(35) = 0
    end type

    type, public, bind(C) :: redop_dot_accumulator
        integer(c_int64_t) :: words(68) = 0
    end type

    type, public, bind(C) :: redop_sparse_double
        integer(c_int64_t) :: index
        real(c_double) :: value
    end type

    type, public, bind(C) :: redop_sparse_int64
        integer(c_int64_t) :: index, value
    end type

contains

    ! A REDOP_TYPE_* or RDP_TYPE_* code. `select type` cannot name a type that is bind(C), so the
    ! callers tell those apart by generic resolution.
    integer function rdp_type_of(variable) result(code)
        class(*), intent(in) :: variable
        select type (variable)
        type is (integer(c_int8_t))
            code = REDOP_TYPE_INT8
        type is (integer(c_int16_t))
            code = REDOP_TYPE_INT16
        type is (integer(c_int32_t))
            code = REDOP_TYPE_INT32
        type is (integer(c_int64_t))
            code = REDOP_TYPE_INT64
        type is (real(c_float))
            code = REDOP_TYPE_FLOAT
        type is (real(c_double))
            code = REDOP_TYPE_DOUBLE
        type is (character(*))
            code = RDP_TYPE_TEXT
        class default
            code = RDP_TYPE_OTHER
        end select
    end function

end module
