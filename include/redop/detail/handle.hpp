/* Not for direct use. What redop::op and redop::merge_op share. */
#ifndef REDOP_DETAIL_HANDLE_HPP
#define REDOP_DETAIL_HANDLE_HPP

#include "exceptions.hpp"

#include <memory>
#include <type_traits>
#include <utility>

namespace redop::detail
{

/* What an op keeps of a function object. Requests share the log, since they may outlive the op. */
template <class F> struct closure {
    F function;
    std::shared_ptr<exception_log> log;
};

template <class F> std::unique_ptr<closure<F>> make_closure(F function)
{
    if constexpr (std::is_pointer_v<F>)
        if (!function)
            throw error(REDOP_ERR_ARG, "redop: the op's function is a null pointer");
    return std::unique_ptr<closure<F>>(
        new closure<F>{std::move(function), std::make_shared<exception_log>()});
}

/* The types in the signature of a lambda that is not generic. */
template <class R, class F, class A, class B, bool NoThrow>
std::decay_t<A> first_parameter(R (F::*)(A, B) const noexcept(NoThrow));

template <class R, class F, class A, class B, bool NoThrow>
std::decay_t<R> result_of(R (F::*)(A, B) const noexcept(NoThrow));

/* Owns a redop_op. It can be moved, not copied. */
class handle
{
public:
    handle() noexcept = default;

    handle(handle &&other) noexcept
        : op_(std::exchange(other.op_, nullptr)), log_(std::move(other.log_))
    {
    }

    handle &operator=(handle &&other) noexcept
    {
        handle taken(std::move(other));
        std::swap(op_, taken.op_);
        log_.swap(taken.log_);
        return *this;
    }

    /* Legal while nonblocking reductions hold the op, and after MPI_Finalize. */
    ~handle()
    {
        redop_free(&op_);
    }

    explicit operator bool() const noexcept
    {
        return op_ != nullptr;
    }

    /* For redop.h's functions. This object stays the owner. */
    redop_op *get() const noexcept
    {
        return op_;
    }

private:
    friend struct access;
    redop_op *op_ = nullptr;
    std::shared_ptr<exception_log> log_;
};

struct access {
    static const std::shared_ptr<exception_log> &log(const handle &op) noexcept
    {
        return op.log_;
    }

    /* The op that function(arguments..., &op) makes. */
    template <class Op, class Function, class... Arguments>
    static Op create(Function function, Arguments... arguments)
    {
        Op made;
        check(function(arguments..., &static_cast<handle &>(made).op_));
        return made;
    }

    /* Gives op what function(&op) makes, which owns the closure from then on. */
    template <class F, class Function>
    static void create(handle &op, std::unique_ptr<closure<F>> &owned, Function function)
    {
        check(function(&op.op_));
        op.log_ = owned.release()->log;
    }
};

} // namespace redop::detail

#endif
