/* Nonblocking and persistent reductions. Ops and buffers are as in collectives.hpp, but a buffer
 * must stay where it is while the request can use it. One thread at a time may use a request. */
#ifndef REDOP_REQUEST_HPP
#define REDOP_REQUEST_HPP

#include "detail/call.hpp"

#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

namespace redop
{

/* It holds its op and communicator. It can be moved, not copied. */
class [[nodiscard]] request
{
public:
    /* A request that is complete. */
    request() noexcept = default;

    /* For the functions below. `where` is the root, if there is one, and the communicator. */
    template <class Function, class... Where>
    request(detail::call &call, Function *function, detail::operands given, Where... where)
        : log_(call.log()), since_(log_ ? log_->count() : 0)
    {
        call.run(given.size, [&](MPI_Count count) {
            return function(given.send, given.recv, count, call.type, call.op, where..., &handle_);
        });
    }

    request(request &&other) noexcept
        : handle_(std::exchange(other.handle_, nullptr)), log_(std::move(other.log_)),
          since_(other.since_)
    {
    }

    /* Ends the request that this was, as the destructor does. */
    /* NOLINTNEXTLINE(performance-noexcept-move-constructor,bugprone-exception-escape) */
    request &operator=(request &&other) noexcept(false)
    {
        request taken(std::move(other));
        std::swap(handle_, taken.handle_);
        log_.swap(taken.log_);
        std::swap(since_, taken.since_);
        return *this;
    }

    /* Waits if the request is active. So that no spoiled result passes unseen, it then throws what
     * wait would, unless another exception is leaving the scope. */
    ~request() noexcept(false) /* NOLINT(bugprone-exception-escape) */
    {
        int status = redop_wait(&handle_);
        if (handle_ && status != REDOP_ERR_STATE)
            redop_request_free(&handle_);
        if (status != REDOP_SUCCESS && std::uncaught_exceptions() <= exceptions_)
            detail::check_logged(status, log_.get(), since_);
    }

    /* Starts a persistent request that is not active. */
    void start()
    {
        unsigned long since = log_ ? log_->count() : 0;
        check(redop_start(handle_));
        since_ = since;
    }

    /* Completes the request, and throws what the blocking call would have. */
    void wait()
    {
        detail::check_logged(redop_wait(&handle_), log_.get(), since_);
    }

    /* The same if that needs no wait. Returns whether the request is complete. */
    bool test()
    {
        int done = 0;
        detail::check_logged(redop_test(&handle_, &done), log_.get(), since_);
        return done != 0;
    }

private:
    redop_request *handle_ = nullptr;
    std::shared_ptr<detail::exception_log> log_;
    unsigned long since_ = 0;
    int exceptions_ = std::uncaught_exceptions();
};

/* Completes every request of a range, and then throws the failure of the first that had one. */
template <class Requests> void wait_all(Requests &&requests)
{
    std::exception_ptr first;
    for (request &each : requests) {
        try {
            each.wait();
        } catch (...) {
            first = first ? first : std::current_exception();
        }
    }
    if (first)
        std::rethrow_exception(first);
}

namespace detail
{

/* view, for an argument that was passed as Data &&. */
template <class T, class Data> buffer<T> lasting(std::remove_reference_t<Data> &data)
{
    static_assert(std::is_lvalue_reference_v<Data> || (!is_single<T, Data> && is_view<bare<Data>>),
                  "redop: a request's buffer is a temporary, which would end before the request");
    return view<T>(data);
}

} // namespace detail

template <class Send, class Recv, class Op>
request iallreduce(Send &&send, Recv &&recv, const Op &op, MPI_Comm comm)
{
    using T = detail::element<Op, Recv>;
    detail::call call("redop::iallreduce", detail::tag<T>(), op);
    auto in = detail::lasting<const T, Send>(send);
    auto out = detail::lasting<T, Recv>(recv);
    return request(call, redop_iallreduce, detail::of_equal_size(call, in, out), comm);
}

template <class Data, class Op> request iallreduce(Data &&data, const Op &op, MPI_Comm comm)
{
    using T = detail::element<Op, Data>;
    detail::call call("redop::iallreduce", detail::tag<T>(), op);
    auto both = detail::lasting<T, Data>(data);
    return request(call, redop_iallreduce, detail::in_place(both), comm);
}

template <class Send, class Recv, class Op>
request ireduce(Send &&send, Recv &&recv, const Op &op, int root, MPI_Comm comm)
{
    using T = detail::element<Op, Recv>;
    detail::call call("redop::ireduce", detail::tag<T>(), op);
    auto in = detail::lasting<const T, Send>(send);
    auto out = detail::lasting<T, Recv>(recv);
    return request(call, redop_ireduce, detail::to_root(call, in, out, root, comm), root, comm);
}

template <class Data, class Op> request ireduce(Data &&data, const Op &op, int root, MPI_Comm comm)
{
    using T = detail::element<Op, Data>;
    detail::call call("redop::ireduce", detail::tag<T>(), op);
    auto both = detail::lasting<T, Data>(data);
    return request(call, redop_ireduce, detail::to_root(call, both, root, comm), root, comm);
}

/* These wait for the other ranks, and make a persistent request that is not active. */
template <class Send, class Recv, class Op>
request allreduce_init(Send &&send, Recv &&recv, const Op &op, MPI_Comm comm)
{
    using T = detail::element<Op, Recv>;
    detail::call call("redop::allreduce_init", detail::tag<T>(), op);
    auto in = detail::lasting<const T, Send>(send);
    auto out = detail::lasting<T, Recv>(recv);
    return request(call, redop_allreduce_init, detail::of_equal_size(call, in, out), comm);
}

template <class Data, class Op> request allreduce_init(Data &&data, const Op &op, MPI_Comm comm)
{
    using T = detail::element<Op, Data>;
    detail::call call("redop::allreduce_init", detail::tag<T>(), op);
    auto both = detail::lasting<T, Data>(data);
    return request(call, redop_allreduce_init, detail::in_place(both), comm);
}

template <class Send, class Recv, class Op>
request reduce_init(Send &&send, Recv &&recv, const Op &op, int root, MPI_Comm comm)
{
    using T = detail::element<Op, Recv>;
    detail::call call("redop::reduce_init", detail::tag<T>(), op);
    auto in = detail::lasting<const T, Send>(send);
    auto out = detail::lasting<T, Recv>(recv);
    return request(call, redop_reduce_init, detail::to_root(call, in, out, root, comm), root, comm);
}

template <class Data, class Op>
request reduce_init(Data &&data, const Op &op, int root, MPI_Comm comm)
{
    using T = detail::element<Op, Data>;
    detail::call call("redop::reduce_init", detail::tag<T>(), op);
    auto both = detail::lasting<T, Data>(data);
    return request(call, redop_reduce_init, detail::to_root(call, both, root, comm), root, comm);
}

} // namespace redop

#endif
