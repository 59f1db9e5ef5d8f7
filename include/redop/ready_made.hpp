/* What ops.h and merges.h describe, with the types checked by the compiler. */
#ifndef REDOP_READY_MADE_HPP
#define REDOP_READY_MADE_HPP

#include "merge.hpp"
#include "merges.h"
#include "op.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <vector>

namespace redop
{

namespace detail
{

template <class T> constexpr redop_type type_of()
{
    if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
        int narrowest = std::is_signed_v<T> ? REDOP_TYPE_INT8 : REDOP_TYPE_UINT8;
        return static_cast<redop_type>(narrowest + __builtin_ctz(sizeof(T)));
    } else if constexpr (std::is_same_v<T, float>) {
        return REDOP_TYPE_FLOAT;
    } else if constexpr (std::is_same_v<T, double>) {
        return REDOP_TYPE_DOUBLE;
    } else if constexpr (std::is_same_v<T, redop_accumulator>) {
        return REDOP_TYPE_ACCUMULATOR;
    } else if constexpr (std::is_same_v<T, redop_dot_accumulator>) {
        return REDOP_TYPE_DOT_ACCUMULATOR;
    } else if constexpr (std::is_same_v<T, redop_indexed_float>) {
        return REDOP_TYPE_INDEXED_FLOAT;
    } else {
        static_assert(std::is_same_v<T, redop_indexed_double>,
                      "redop: no ready-made op takes this type");
        return REDOP_TYPE_INDEXED_DOUBLE;
    }
}

template <class T> struct innermost {
    using type = T;
};
template <class T, std::size_t N> struct innermost<T[N]> : innermost<T> {
};
template <class T, std::size_t N> struct innermost<std::array<T, N>> : innermost<T> {
};

template <class T>
using indexed =
    std::conditional_t<std::is_same_v<T, float>, redop_indexed_float, redop_indexed_double>;

template <class T>
using sparse =
    std::conditional_t<std::is_same_v<T, double>, redop_sparse_double, redop_sparse_int64>;

} // namespace detail

namespace ops
{

/* A member of Record and its rule: {&row::energy, REDOP_SUM}. It may be an array. */
template <class Record> struct field : redop_field {
    template <class Member, class Owner> field(Member Owner::*member, redop_rule by) : redop_field()
    {
        using T = typename detail::innermost<Member>::type;
        /* Only addresses are taken, so Record need not be constructible. */
        std::allocator<Record> memory;
        Record *record = memory.allocate(1);
        offset = reinterpret_cast<std::uintptr_t>(std::addressof(record->*member)) -
                 reinterpret_cast<std::uintptr_t>(record);
        memory.deallocate(record, 1);
        type = detail::type_of<T>();
        count = sizeof(Member) / (sizeof(T));
        rule = by;
    }
};

template <class Record> op<Record> record(std::initializer_list<field<Record>> fields)
{
    std::vector<redop_field> plain(fields.begin(), fields.end());
    return detail::access::create<op<Record>>(redop_create_record, plain.data(), plain.size(),
                                              sizeof(Record));
}

/* T is float or double. */
template <class T> op<T> min(redop_nan_policy policy = REDOP_NAN_PROPAGATE)
{
    return detail::access::create<op<T>>(redop_create_min, detail::type_of<T>(), policy);
}

template <class T> op<T> max(redop_nan_policy policy = REDOP_NAN_PROPAGATE)
{
    return detail::access::create<op<T>>(redop_create_max, detail::type_of<T>(), policy);
}

template <class T> op<detail::indexed<T>> argmin(redop_nan_policy policy = REDOP_NAN_PROPAGATE)
{
    return detail::access::create<op<detail::indexed<T>>>(redop_create_argmin, detail::type_of<T>(),
                                                          policy);
}

template <class T> op<detail::indexed<T>> argmax(redop_nan_policy policy = REDOP_NAN_PROPAGATE)
{
    return detail::access::create<op<detail::indexed<T>>>(redop_create_argmax, detail::type_of<T>(),
                                                          policy);
}

/* A buffer holds any number of lists of k entries, one after the other. */
inline op<redop_indexed_double> top_k(std::size_t k, redop_order order)
{
    return detail::access::create<op<redop_indexed_double>>(redop_create_top_k, k, order);
}

inline op<redop_moments> moments()
{
    return detail::access::create<op<redop_moments>>(redop_create_moments);
}

inline op<std::uint16_t> float16_sum()
{
    return detail::access::create<op<std::uint16_t>>(redop_create_float16_sum);
}

inline op<std::uint16_t> bfloat16_sum()
{
    return detail::access::create<op<std::uint16_t>>(redop_create_bfloat16_sum);
}

inline op<redop_accumulator> exact_sum()
{
    return detail::access::create<op<redop_accumulator>>(redop_create_exact_sum);
}

/* Id is an integer of 64 bits. */
template <class Id> merge_op<std::vector<Id>> set_union()
{
    return detail::access::create<merge_op<std::vector<Id>>>(redop_create_union,
                                                             detail::type_of<Id>());
}

template <class Id> merge_op<std::vector<Id>> set_intersection()
{
    return detail::access::create<merge_op<std::vector<Id>>>(redop_create_intersection,
                                                             detail::type_of<Id>());
}

/* T is double or int64_t, for redop_sparse_double or redop_sparse_int64. */
template <class T> merge_op<std::vector<detail::sparse<T>>> sparse_sum()
{
    return detail::access::create<merge_op<std::vector<detail::sparse<T>>>>(redop_create_sparse_sum,
                                                                            detail::type_of<T>());
}

} // namespace ops

/* These three are collective, and take doubles: one, or a range. */
template <class Values> [[nodiscard]] double exact_sum(const Values &values, MPI_Comm comm)
{
    auto in = detail::view<const double>(values);
    double sum = 0;
    check(redop_exact_sum(in.data, in.size, &sum, comm));
    return sum;
}

template <class X, class Y> [[nodiscard]] double exact_dot(const X &x, const Y &y, MPI_Comm comm)
{
    auto left = detail::view<const double>(x), right = detail::view<const double>(y);
    double dot = 0;
    if (left.size == right.size) {
        check(redop_exact_dot(left.data, right.data, left.size, &dot, comm));
    } else {
        /* A null pointer fails the call on every rank, so that none waits. */
        int status = redop_exact_dot(nullptr, nullptr, 1, &dot, comm);
        check(redop_fail(status, "redop::exact_dot: the sizes of x and y are %zu and %zu",
                         left.size, right.size));
    }
    return dot;
}

template <class Values>
[[nodiscard]] std::vector<double>
quantiles(const Values &values, const std::vector<double> &fractions, double relative_error,
          redop_nan_policy policy, MPI_Comm comm)
{
    auto in = detail::view<const double>(values);
    std::vector<double> answers(fractions.size());
    check(redop_quantiles(in.data, in.size, fractions.data(), fractions.size(), relative_error,
                          policy, answers.data(), comm));
    return answers;
}

} // namespace redop

#endif
