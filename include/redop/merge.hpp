/* Reductions of vectors and strings whose sizes differ from rank to rank. Exceptions travel as in
 * collectives.hpp. Threads and lifetimes are as in redop.h. */
#ifndef REDOP_MERGE_HPP
#define REDOP_MERGE_HPP

#include "detail/buffers.hpp"
#include "detail/handle.hpp"

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace redop
{

namespace detail
{

/* A container or view of the elements in these bytes. */
template <class Operand, class T> Operand operand_from(const void *bytes, std::size_t size)
{
    if (size % sizeof(T) != 0)
        check(redop_fail(REDOP_ERR_TYPE,
                         "redop: a value of %zu bytes is not made of elements of %zu bytes", size,
                         sizeof(T)));
    const T *first = static_cast<const T *>(bytes);
    if constexpr (is_view<Operand>)
        return Operand(first, size / sizeof(T));
    else
        return Operand(first, first + size / sizeof(T));
}

/* A function that asks for a string_view or a span reads its operands where they are. */
template <class Value, class F, class = void> struct operand_for {
    using type = Value;
};

template <class Value, class F>
struct operand_for<Value, F, std::enable_if_t<is_view<decltype(first_parameter(&F::operator()))>>> {
    using type = decltype(first_parameter(&F::operator()));
};

template <class Value, class Result> int write_output(const Result &result, redop_output *out)
{
    using T = typename Value::value_type;
    if constexpr (is_range<const Result>) {
        auto elements = view<const T>(result);
        void *to = nullptr;
        int status = redop_output_resize(out, elements.size * sizeof(T), &to);
        if (status == REDOP_SUCCESS && elements.size > 0)
            std::memcpy(to, static_cast<const void *>(elements.data), elements.size * sizeof(T));
        return status;
    } else {
        static_assert(std::is_convertible_v<Result, Value>,
                      "redop::merge_op: the function must return the merged value");
        return write_output<Value, Value>(result, out);
    }
}

template <class Value, class F>
int merge(const void *left, std::size_t left_size, const void *right, std::size_t right_size,
          redop_output *out, void *data) noexcept
{
    using Operand = typename operand_for<Value, F>::type;
    static_assert(std::disjunction_v<std::is_invocable<const F &, Operand, Operand>,
                                     std::is_invocable<const F &, Operand &, Operand &>>,
                  "redop: a merge's function must take two values, and not be mutable");
    const auto *self = static_cast<const closure<F> *>(data);
    try {
        auto a = operand_from<Operand, typename Value::value_type>(left, left_size);
        auto b = operand_from<Operand, typename Value::value_type>(right, right_size);
        if constexpr (std::is_invocable_v<const F &, Operand, Operand>)
            return write_output<Value>(self->function(std::move(a), std::move(b)), out);
        else
            return write_output<Value>(self->function(a, b), out);
    } catch (...) {
        return note_exception(*self->log);
    }
}

} // namespace detail

/* An op for reducev and allreducev. Value is a std::vector or a std::string. The op can be moved,
 * not copied. It has get() and operator bool. */
template <class Value> class merge_op : public detail::handle
{
    static_assert(detail::is_range<Value> && detail::is_plain<typename Value::value_type> &&
                      alignof(typename Value::value_type) <= alignof(std::max_align_t),
                  "redop: a merged value is contiguous, and its elements are trivially copyable "
                  "and not over-aligned");

public:
    using value_type = Value;

    /* Holds no op, as after a move. */
    merge_op() noexcept = default;

    /* function(a, b) returns two values merged, a from the lower ranks. Either may be empty. flags
     * may have REDOP_COMMUTES and REDOP_PURE. The op keeps function, as a redop::op does. */
    template <class F, class = std::enable_if_t<!std::is_same_v<F, merge_op>>>
    explicit merge_op(F function, unsigned flags = 0)
    {
        auto closure = detail::make_closure(std::move(function));
        auto destroy = [](void *data) noexcept { delete static_cast<detail::closure<F> *>(data); };
        detail::access::create(*this, closure, [&](redop_op **made) {
            return redop_create_merge(detail::merge<Value, F>, closure.get(), destroy, flags, made);
        });
    }
};

/* Value is what a lambda returns, unless its parameters are auto. */
template <class F>
merge_op(F, unsigned = 0) -> merge_op<decltype(detail::result_of(&F::operator()))>;

namespace detail
{

template <class Send, class = void> inline constexpr bool is_text = false;
template <class Send>
inline constexpr bool is_text<Send, std::void_t<typename Send::traits_type>> = true;

template <class Send, class = void> inline constexpr bool can_grow = false;
template <class Send>
inline constexpr bool can_grow<Send, std::void_t<typename Send::allocator_type>> = true;

/* The container for a result, where the op names none. */
template <class Send> auto value_for()
{
    using T = typename elements_of<const Send>::type;
    if constexpr (can_grow<Send>)
        return Send();
    else if constexpr (is_text<Send>)
        return std::basic_string<T, typename Send::traits_type>();
    else
        return std::vector<T>();
}

/* root is null for an allreducev. */
template <class Value, class Send>
Value run_merge(const Send &send, redop_op *op, exception_log *log, const int *root, MPI_Comm comm)
{
    using T = typename Value::value_type;
    static_assert(is_plain<T> && !std::is_pointer_v<T>,
                  "redop: a merged value is a contiguous range of trivially copyable elements");
    static_assert(!(std::is_array_v<Send> && std::is_same_v<T, char>),
                  "redop: a char array would be merged with its final zero: pass a string_view");
    auto in = view<const T>(send);
    void *bytes = nullptr;
    std::size_t size = 0;
    run_logged(log, [&] {
        return root ? redop_reducev(in.data, in.size * sizeof(T), &bytes, &size, op, *root, comm)
                    : redop_allreducev(in.data, in.size * sizeof(T), &bytes, &size, op, comm);
    });
    std::unique_ptr<void, void (*)(void *)> owned(bytes, std::free);
    return bytes ? operand_from<Value, T>(bytes, size) : Value();
}

template <class Send, class Op>
auto run_merge(const Send &send, const Op &op, const int *root, MPI_Comm comm)
{
    if constexpr (std::is_base_of_v<handle, Op>) {
        using Value = typename Op::value_type;
        static_assert(std::is_base_of_v<merge_op<Value>, Op>, "redop: a merge needs a merge_op");
        return run_merge<Value>(send, op.get(), access::log(op).get(), root, comm);
    } else if constexpr (std::is_same_v<Op, redop_op *>) {
        return run_merge<decltype(value_for<Send>())>(send, op, nullptr, root, comm);
    } else if constexpr (std::is_copy_constructible_v<std::decay_t<Op>>) {
        return run_merge(send, merge_op<decltype(value_for<Send>())>(op), root, comm);
    } else {
        auto borrowed = [&op](auto a, auto b) { return op(a, b); };
        return run_merge(send, borrowed, root, comm);
    }
}

} // namespace detail

/* Returns all ranks' values merged. op is a merge_op, a redop_op *, or just the function. The
 * result has the merge_op's type, or else is the vector or string that suits send. */
template <class Send, class Op>
[[nodiscard]] auto allreducev(const Send &send, const Op &op, MPI_Comm comm)
{
    return detail::run_merge(send, op, nullptr, comm);
}

/* Away from the root the result is empty. */
template <class Send, class Op>
auto reducev(const Send &send, const Op &op, int root, MPI_Comm comm)
{
    return detail::run_merge(send, op, &root, comm);
}

} // namespace redop

#endif
