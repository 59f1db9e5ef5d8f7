/* An op from a function object. Threads and lifetimes are as in redop.h. */
#ifndef REDOP_OP_HPP
#define REDOP_OP_HPP

#include "detail/elements.hpp"
#include "detail/function_kernel.hpp"

#include <type_traits>
#include <utility>

namespace redop
{

/* An op over elements of type T. It can be moved, not copied. It has get() and operator bool. */
template <class T> class op : public detail::handle
{
    static_assert(detail::is_plain<T> && std::is_same_v<T, std::decay_t<T>>,
                  "redop::op<T>: T must be trivially copyable or a pair of such, and not const or "
                  "a C array");

public:
    using value_type = T;

    /* Holds no op, as after a move. */
    op() noexcept = default;

    /* function(a, b) combines two elements, a from the lower ranks. It may run on several threads
     * at once. flags is 0 or REDOP_COMMUTES. The op keeps function, and destroys it when
     * redop_create would call free_data: what it refers to must live until its last reduction is
     * over. */
    template <class F, class = std::enable_if_t<!std::is_same_v<F, op>>>
    explicit op(F function, unsigned flags = 0)
    {
        constexpr bool callable = std::is_invocable_r_v<T, const F &, const T &, const T &>;
        static_assert(callable,
                      "redop::op<T>: the function must be callable as T(T, T), and not mutable");
        auto closure = detail::make_closure(std::move(function));
        redop_kernel kernel{};
        if constexpr (callable) /* or each loop adds errors of its own */
            kernel = detail::kernel_of<T, F>();
        void *state = closure.get();
        detail::access::create(*this, closure, [&](redop_op **made) {
            return redop_create_kernel(&kernel, &state, flags, made);
        });
    }

    /* This object stays the owner of both handles. */
    MPI_Op mpi_op() const noexcept
    {
        return redop_mpi_op(get());
    }

    MPI_Datatype mpi_type() const noexcept
    {
        return redop_mpi_type(get());
    }
};

/* T is the type of a lambda's first parameter, unless that is auto. */
template <class F> op(F, unsigned = 0) -> op<decltype(detail::first_parameter(&F::operator()))>;

} // namespace redop

#endif
