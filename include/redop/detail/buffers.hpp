/* Not for direct use. A value or a contiguous range, as a pointer and a size. */
#ifndef REDOP_DETAIL_BUFFERS_HPP
#define REDOP_DETAIL_BUFFERS_HPP

#include "elements.hpp"

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

namespace redop::detail
{

template <class T> using bare = std::remove_cv_t<std::remove_reference_t<T>>;
template <class Range> using data_of = decltype(std::data(std::declval<Range &>()));

template <class Data, class = void> inline constexpr bool is_range = false;
template <class Data>
inline constexpr bool
    is_range<Data, std::void_t<data_of<Data>, decltype(std::size(std::declval<Data &>()))>> = true;

/* Data is one element if it is no range, or if the op is for whole Datas, such as std::arrays. */
template <class T, class Data>
constexpr bool is_single = !is_range<Data> || std::is_same_v<bare<Data>, std::remove_const_t<T>>;

template <class Data, bool = is_range<Data>> struct elements_of {
    using type = bare<Data>;
};

template <class Data> struct elements_of<Data, true> {
    using type = std::remove_cv_t<std::remove_pointer_t<data_of<Data>>>;
};

/* Whether Data only points to its elements, as a span does: their constness is then not its own. */
template <class Data, class = void> inline constexpr bool is_view = false;
template <class Data>
inline constexpr bool is_view<Data, std::enable_if_t<is_range<const Data>>> =
    std::is_trivially_copyable_v<Data> &&std::is_same_v<data_of<Data>, data_of<const Data>>;
template <class T> inline constexpr bool is_view<std::initializer_list<T>> = false;

template <class T> struct buffer {
    T *data;
    std::size_t size;
};

template <class T, class Element> buffer<T> buffer_at(Element *data, std::size_t size)
{
    constexpr bool same = std::is_same_v<const Element, const T>;
    constexpr bool allowed = std::is_const_v<T> || !std::is_const_v<Element>;
    static_assert(same, "redop: the elements are not of the op's type, or of the other buffer's");
    static_assert(allowed, "redop: the buffer that takes the result is const");
    if constexpr (same && allowed)
        return {data, size};
    else
        return {};
}

/* T is const for a buffer that is only read. */
template <class T, class Data> buffer<T> view(Data &&data)
{
    if constexpr (is_single<T, Data>) {
        static_assert(std::is_const_v<T> || std::is_lvalue_reference_v<Data>,
                      "redop: the value that takes the result is a temporary");
        return buffer_at<T>(std::addressof(data), 1);
    } else {
        return buffer_at<T>(std::data(data), static_cast<std::size_t>(std::size(data)));
    }
}

/* For a buffer that MPI ignores: MPICH refuses a null one at MPI_ROOT. */
inline const void *unread() noexcept
{
    return "";
}

/* MPI_IN_PLACE is a C cast, which would trip -Wold-style-cast at each use. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wold-style-cast"
inline const void *in_place() noexcept
{
    return MPI_IN_PLACE;
}
#pragma GCC diagnostic pop

} // namespace redop::detail

#endif
