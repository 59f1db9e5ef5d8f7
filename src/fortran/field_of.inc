! redop_field_of for one type. The includer names the function, the type and its code.

    type(redop_field) function FIELD_OF(record, member, rule) result(field)
        type(*), intent(in) :: record
        MEMBER_TYPE, intent(in) :: member(..)
        integer, intent(in) :: rule
        call rdp_fortran_field(record, member, TYPE_CODE, rule, field)
    end function

#undef FIELD_OF
#undef MEMBER_TYPE
#undef TYPE_CODE
