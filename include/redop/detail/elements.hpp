/* Not for direct use. Which C++ types are elements, and their MPI datatypes. */
#ifndef REDOP_DETAIL_ELEMENTS_HPP
#define REDOP_DETAIL_ELEMENTS_HPP

#include "../error.hpp"

#include <cstddef>
#include <type_traits>
#include <utility>

namespace redop::detail
{

/* Whether its bytes are all there is to a T. A std::pair fails is_trivially_copyable only for the
 * way in which its assignment is written. */
template <class T>
constexpr bool is_plain = std::is_trivially_copyable_v<T> ||
                          (std::is_trivially_copy_constructible_v<T> &&
                           std::is_trivially_destructible_v<T>);

template <class T> struct tag {
};

/* The type of a complex number's parts. Asking this way spares every file <complex>. */
template <class T>
using complex_part =
    std::enable_if_t<sizeof(T) == 2 * sizeof(typename T::value_type),
                     decltype((void)std::declval<const T &>().imag(), typename T::value_type())>;

#define REDOP_DATATYPE_(datatype, ...)                                                             \
    inline MPI_Datatype datatype_of(tag<__VA_ARGS__>) noexcept                                     \
    {                                                                                              \
        return datatype;                                                                           \
    }
REDOP_DATATYPE_(MPI_C_BOOL, bool)
REDOP_DATATYPE_(MPI_BYTE, std::byte)
REDOP_DATATYPE_(MPI_CHAR, char)
REDOP_DATATYPE_(MPI_SIGNED_CHAR, signed char)
REDOP_DATATYPE_(MPI_SHORT, short)
REDOP_DATATYPE_(MPI_INT, int)
REDOP_DATATYPE_(MPI_LONG, long)
REDOP_DATATYPE_(MPI_LONG_LONG, long long)
REDOP_DATATYPE_(MPI_UNSIGNED_CHAR, unsigned char)
REDOP_DATATYPE_(MPI_UNSIGNED_SHORT, unsigned short)
REDOP_DATATYPE_(MPI_UNSIGNED, unsigned)
REDOP_DATATYPE_(MPI_UNSIGNED_LONG, unsigned long)
REDOP_DATATYPE_(MPI_UNSIGNED_LONG_LONG, unsigned long long)
REDOP_DATATYPE_(MPI_FLOAT, float)
REDOP_DATATYPE_(MPI_DOUBLE, double)
REDOP_DATATYPE_(MPI_LONG_DOUBLE, long double)
REDOP_DATATYPE_(MPI_SHORT_INT, std::pair<short, int>)
REDOP_DATATYPE_(MPI_2INT, std::pair<int, int>)
REDOP_DATATYPE_(MPI_LONG_INT, std::pair<long, int>)
REDOP_DATATYPE_(MPI_FLOAT_INT, std::pair<float, int>)
REDOP_DATATYPE_(MPI_DOUBLE_INT, std::pair<double, int>)
REDOP_DATATYPE_(MPI_LONG_DOUBLE_INT, std::pair<long double, int>)
#undef REDOP_DATATYPE_

template <class T, class Part = complex_part<T>>
std::enable_if_t<std::is_floating_point_v<Part>, MPI_Datatype> datatype_of(tag<T>) noexcept
{
    if constexpr (std::is_same_v<Part, float>)
        return MPI_C_FLOAT_COMPLEX;
    else if constexpr (std::is_same_v<Part, double>)
        return MPI_C_DOUBLE_COMPLEX;
    else
        return MPI_C_LONG_DOUBLE_COMPLEX;
}

template <class T, class = void> inline constexpr bool has_datatype = false;
template <class T>
inline constexpr bool has_datatype<T, std::void_t<decltype(detail::datatype_of(tag<T>()))>> = true;

} // namespace redop::detail

#endif
